"""Pleat's benchmarks. Run them through ./dev bench; docs/performance.md says what each measures."""

import argparse
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable

from arrays import against_loop_nests, fusion_scaling
from growth import growth
from llvm import against_pattern_match
from pipelines import compare

ROOT = Path(__file__).resolve().parents[2]


def run(*command: object, folder: Path = ROOT) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done


def timed(*command: object, folder: Path = ROOT) -> float:
    start = time.perf_counter()
    run(*command, folder=folder)
    return time.perf_counter() - start


def reported_seconds(*command: object) -> float:
    return float(run(*command).stderr.split("seconds:")[-1])


class Benchmarks:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.pleat = ROOT / "build/bin/pleat"
        self.pleat_rules = ROOT / "build/bin/pleat-rules"

    def write(self, name: str, text: str) -> Path:
        (self.scratch / name).write_text(text)
        return self.scratch / name

    def corpus(self) -> None:
        if not self.options.corpus:
            print("corpus: give --corpus FILE, with one expression a line")
            return
        path = self.options.corpus.resolve()
        run("cmake", "--build", "build", "--target", "pleat-bench-simplify")
        program = ROOT / "build/bin/pleat-bench-simplify"
        results = run(program, path).stdout.splitlines()
        ours, shares = [], []
        for _ in range(9):
            ours.append(reported_seconds(program, path))
            if self.options.peer:
                shares.append(ours[-1] / reported_seconds(self.options.peer.resolve(), path))
        share = f", {statistics.median(shares):.2f} of the peer's time" if shares else ""
        print(f"corpus: {len(results)} lines, {results.count('true')} true, {results.count('false')} false, "
              f"{statistics.median(ours) * 1000:.1f} ms{share}")

    def scaling(self) -> None:
        shapes: dict[str, tuple[int, Callable[[int], str]]] = {
            "sum": (100_000, lambda n: " + ".join(f"x{i} * {i % 7 + 1}" for i in range(n))),
            "lets": (100_000, lambda n: "let a0 = x in " + "".join(f"let a{i + 1} = a{i} + y{i} in " for i in range(n)) + f"a{n}"),
            "squares": (500, lambda n: "let a0 = x + 1 in " + "".join(f"let a{i + 1} = a{i} * a{i} in " for i in range(n)) + f"a{n}"),
        }
        for name, (size, text) in shapes.items():
            small, large = (
                min(reported_seconds(self.pleat, "simplify", "--time", "-f", self.write("term.txt", text(n))) for _ in range(5))
                for n in (size // 10, size)
            )
            print(f"scaling: {name} of {size} takes {large * 1000:.1f} ms, {large / small:.1f} times as long as of {size // 10}")

    def chain(self) -> None:
        def seconds(stages: int, coordinate: str) -> float:
            names = [f"s{i}" for i in range(stages)] + ["out"]
            body = "".join(f"{b}[y, x] = {a}[y, x] + {a}[{coordinate}, x]\n" for a, b in zip(names, names[1:]))
            schedule = "".join(f"{name}: store_root compute_at(out.y)\n" for name in names[:-1])
            path = self.write("chain.pleat", "pipeline chain(h: index, w: index) -> (out: i32[h, w]) {\n"
                              f"s0[y, x] = i32(x * y)\n{body}}}\nschedule {{\n{schedule}}}\n")
            return min(sum(map(float, re.findall(r"([\d.]+) s ", run(self.pleat, "lower", "--time", path).stderr))) for _ in range(7))

        for coordinate in ("y + 1", "min(y + 1, h)"):
            short, long = seconds(10, coordinate), seconds(100, coordinate)
            print(f"chain: 100 stages that read [{coordinate}] lower in {long * 1000:.0f} ms, {long / short:.1f} times as long as 10")

    def growth(self) -> None:
        growth(self.pleat, self.scratch)

    def pipelines(self) -> None:
        compare(lambda *command: run(*command).stdout, self.pleat, self.scratch)

    def arrays(self) -> None:
        against_loop_nests(run, self.pleat, self.scratch)

    def fusion(self) -> None:
        fusion_scaling(run, self.pleat, self.scratch)

    def llvm(self) -> None:
        against_pattern_match(run, self.scratch)

    def proofs(self) -> None:
        print(f"proofs: the shipped rules are proved from cold in {timed(self.pleat_rules, 'verify', '--no-cache', 'rules'):.1f} s")

    def rebuild(self) -> None:
        copy = self.scratch / "pleat"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("build", "build-*", ".git"))
        # With the same flags, ccache already has the first build.
        flags = re.findall(r"^PLEAT_WERROR:.*", (ROOT / "build/CMakeCache.txt").read_text(), re.MULTILINE)
        run("cmake", "--preset", "default", *(f"-D{flag}" for flag in flags), folder=copy)
        run("cmake", "--build", "build", folder=copy)
        with (copy / "rules/simplify/division.rules").open("a") as rules:
            # A new constant each time, so that no cache has seen the rule.
            rules.write(f"rule added for index:  abs(x) / c0 < -{time.time_ns() % 10**9 + 1} * y * y  =>  false  if c0 > 0\n")
        print(f"rebuild: adding one rule takes {timed('cmake', '--build', 'build', folder=copy):.1f} s, proof included")

    def many_rules(self) -> None:
        def seconds(count: int) -> float:
            forms = ["(x * {0} + y) / {0}  =>  x + y / {0}", "(x * {0} + y) % {0}  =>  y % {0}",
                     "min(x, {0}) <= {0}  =>  true", "max(x, {0}) < {0}  =>  false"]
            lines = (f"rule r{i} for index:  {forms[i % 4].format(i + 2)}\n" for i in range(count))
            path = self.write("many.rules", "ruleset many\n" + "".join(lines))
            return (timed(self.pleat_rules, "verify", "--no-cache", path) + timed(self.pleat_rules, "check", "--no-cache", path)
                    + timed(self.pleat_rules, "generate", path, "-o", self.scratch)
                    + timed("c++", "-std=c++20", "-O2", "-I.", "-c", self.scratch / "generated_0.cpp", "-o", self.scratch / "many.o"))

        few, many = seconds(500), seconds(5000)
        print(f"many_rules: 5000 rules are proved, checked and compiled in {many:.0f} s, {many / few:.1f} times as long as 500")


def main() -> None:
    names = ["corpus", "scaling", "chain", "growth", "pipelines", "arrays", "fusion", "llvm", "proofs", "rebuild", "many_rules"]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="any of: " + ", ".join(names))
    parser.add_argument("--corpus", type=Path, help="a file of expressions, one a line")
    parser.add_argument("--peer", type=Path, help="a program that takes that file and prints `seconds: S` on standard error")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"no benchmark is called {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or names:
            getattr(Benchmarks(options, Path(scratch)), name)()


if __name__ == "__main__":
    main()
