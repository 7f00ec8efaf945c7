"""Writes 270 random patterns over LLVM's instructions. They are there to be matched, and are not sound."""

import random
import sys
from pathlib import Path

BINARY = "add add sub sub mul udiv sdiv urem srem shl shl lshr ashr and and and or or or xor xor".split()
COMPARISONS = [f"icmp.{name}" for name in "eq ne ult ugt slt sgt".split()]


def pattern(chance: random.Random) -> str:
    def leaf() -> str:
        return chance.choice(["x", "x", "y", "y", "c0", "-1", "0", "1"])

    def inner(operators: list[str]) -> str:
        return f"{chance.choice(operators)}({chance.choice('xy')}, {leaf()})"

    def operand() -> str:
        return inner(BINARY) if chance.random() < 0.6 else leaf()

    if chance.random() < 0.1:
        return f"select({inner(COMPARISONS)}, {operand()}, {operand()})  =>  0"
    return f"{chance.choice(BINARY + COMPARISONS)}({inner(BINARY)}, {operand()})  =>  0"


def main(path: Path) -> None:
    chance = random.Random(1)
    patterns: dict[str, None] = {}
    while len(patterns) < 270:
        patterns[pattern(chance)] = None
    path.write_text("ruleset missed in llvm\n" + "".join(f"rule r{i} for wide:  {each}\n" for i, each in enumerate(patterns)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
