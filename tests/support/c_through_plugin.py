"""Compiles C with and without rules, and compares what the programs print.

usage: c_through_plugin.py PLUGIN RULES FIRST_SEED COUNT [FILE.c ...]

The programs are csmith's, from that seed on, and the given files. Rules run on the IR as clang makes
it and again after InstCombine, the IR is verified, and then -O2 runs.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

SMALL = "--max-funcs 3 --max-block-depth 3 --max-array-dim 2 --max-array-len-per-dim 4 --max-struct-fields 4".split()
CLANG = ["clang-19", "-w", "-I/usr/include/csmith"]


def run(*command: object, folder: Path, seconds: float = 600) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True, timeout=seconds, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr[-2000:]}")
    return done


def compare(source: Path, plugin: Path, rules: Path, folder: Path) -> list[str] | None:
    """The rules that fired, or nothing if the program does not end by itself."""
    run(*CLANG, "-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", source, "-o", "plain.bc", folder=folder)
    run(*CLANG, "-O0", "plain.bc", "-lm", "-o", "plain", folder=folder)
    try:
        wanted = run("./plain", folder=folder, seconds=2).stdout
    except subprocess.TimeoutExpired:
        return None
    ours = f"pleat<{rules}>,verify"
    passes = f"function(sroa,early-cse,{ours},simplifycfg,instcombine<no-verify-fixpoint>,{ours})"
    remarks = run("opt-19", f"-load-pass-plugin={plugin}", f"-passes={passes}", "-pass-remarks=pleat", "plain.bc", "-o", "ours.bc", folder=folder)
    run(*CLANG, "-O2", "ours.bc", "-lm", "-o", "ours", folder=folder)
    if run("./ours", folder=folder, seconds=60).stdout != wanted:
        raise RuntimeError("the results differ")
    return [line.split()[-2] for line in remarks.stderr.splitlines() if line.endswith(" fired")]


def main(plugin: Path, rules: Path, seeds: range, files: list[Path]) -> int:
    fired: list[str] = []
    agreed = endless = failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for case in [*seeds, *files]:
            try:
                if isinstance(case, int):
                    run("csmith", "--seed", case, *SMALL, "-o", "random.c", folder=folder)
                names = compare(folder / "random.c" if isinstance(case, int) else case, plugin, rules, folder)
            except (RuntimeError, subprocess.TimeoutExpired) as error:
                print(f"{case}: {error}", flush=True)
                failed += 1
                continue
            endless += names is None
            agreed += names is not None
            fired += names or []
    print(f"{agreed} agree, {failed} fail, {endless} do not end; {len(set(fired))} rules fired {len(fired)} times")
    return int(failed > 0 or not fired)


if __name__ == "__main__":
    first, count = int(sys.argv[3]), int(sys.argv[4])
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), range(first, first + count), [Path(each).resolve() for each in sys.argv[5:]]))
