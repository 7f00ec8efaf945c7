"""Compiles C with and without the pass of a plugin, and compares what the programs print.

usage: c_through_plugin.py PLUGIN PASS FIRST_SEED COUNT [FILE.c ...]

The programs are csmith's, from that seed on, and the given files. The pass runs on the IR as clang
makes it and again after InstCombine, the IR is verified each time, and then -O2 runs. A plugin of
compiled rules also takes part in that.
"""

import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

SMALL = "--max-funcs 3 --max-block-depth 3 --max-array-dim 2 --max-array-len-per-dim 4 --max-struct-fields 4".split()
CLANG = ["clang-19", "-w", "-I/usr/include/csmith"]


def run(*command: object, folder: Path | None = None, cpu_seconds: float = 300) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True, check=False,
                          preexec_fn=lambda: signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds))
    if done.returncode == -signal.SIGVTALRM:
        raise TimeoutError(f"{command[0]} does not end")
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr[-2000:]}")
    return done


def compare(source: Path, plugin: Path, name: str, folder: Path) -> list[str] | None:
    """The rules that fired, or nothing if the program does not end by itself."""
    run(*CLANG, "-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", source, "-o", "plain.bc", folder=folder)
    run(*CLANG, "-O0", "plain.bc", "-lm", "-o", "plain", folder=folder)
    try:
        wanted = run("./plain", folder=folder, cpu_seconds=0.5).stdout
    except TimeoutError:
        return None
    passes = f"function(sroa,early-cse,{name},verify,simplifycfg,instcombine<no-verify-fixpoint>,{name},verify)"
    title = name.partition("<")[0]
    remarks = run("opt-19", f"-load-pass-plugin={plugin}", f"-passes={passes}", f"-pass-remarks={title}",
                  folder / "plain.bc", "-o", folder / "ours.bc").stderr
    remarks += run(*CLANG, "-O2", f"-fpass-plugin={plugin}", f"-Rpass={title}", "ours.bc", "-lm", "-o", "ours", folder=folder).stderr
    if run("./ours", folder=folder, cpu_seconds=10).stdout != wanted:
        raise RuntimeError("the results differ")
    return re.findall(r"rule (\w+) fired", remarks)


def main(plugin: Path, name: str, seeds: range, files: list[Path]) -> int:
    fired: list[str] = []
    agreed = endless = failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for case in [*seeds, *files]:
            try:
                if isinstance(case, int):
                    run("csmith", "--seed", case, *SMALL, "-o", "random.c", folder=folder)
                names = compare(folder / "random.c" if isinstance(case, int) else case, plugin, name, folder)
            except (RuntimeError, TimeoutError) as error:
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
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2], range(first, first + count), [Path(each).resolve() for each in sys.argv[5:]]))
