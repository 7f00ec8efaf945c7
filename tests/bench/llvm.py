"""Generated matchers against LLVM's PatternMatch, on the IR of real C."""

from pathlib import Path
from subprocess import CompletedProcess
from typing import Callable

ROOT = Path(__file__).resolve().parents[2]


def against_pattern_match(run: Callable[..., CompletedProcess[str]], scratch: Path) -> None:
    run("cmake", "--build", "build", "--target", "pleat-llvm-bench")
    run("clang-19", "-w", "-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", ROOT / "tests/support/stb.c", "-o", scratch / "plain.bc")
    for passes in ("sroa", "default<O2>"):
        run("opt-19", f"-passes={passes}", scratch / "plain.bc", "-o", scratch / "input.bc")
        print(f"llvm: after {passes}, {run(ROOT / 'build/bin/pleat-llvm-bench', scratch / 'input.bc').stdout}", end="")
