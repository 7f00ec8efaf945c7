"""How the time and memory of a compile grow when a program grows tenfold."""

import os
from dataclasses import dataclass
from pathlib import Path

from shapes import SHAPES

LARGEST_GROWTH = 15


@dataclass
class Cost:
    seconds: float
    megabytes: float


def cost_of(pleat: Path, program: Path) -> Cost:
    """Of the whole process, from source text to an object file. A warning counts as a failure."""
    log = program.with_suffix(".log")
    command = [str(pleat), "build", str(program), "-o", str(program.with_suffix(".o"))]
    to_log = (os.POSIX_SPAWN_OPEN, 2, str(log), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    _, status, usage = os.wait4(os.posix_spawn(pleat, command, os.environ, file_actions=[to_log]), 0)
    if status or log.read_text():
        raise SystemExit(f"{program.name} did not compile cleanly:\n{log.read_text()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def growth(pleat: Path, scratch: Path, rounds: int = 3) -> None:
    print(f"{'shape':<26}{'size':>10}{'seconds':>15}{'growth':>8}{'MB':>12}{'growth':>8}")
    worst = 0.0
    for name, (make, size) in SHAPES.items():
        costs = []
        for each in (size, 10 * size):
            program = scratch / f"{name}_{each}.pleat"
            program.write_text(make(each))
            costs.append(min((cost_of(pleat, program) for _ in range(rounds)), key=lambda cost: cost.seconds))
        small, large = costs
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        worst = max(worst, time, memory)
        print(
            f"{name:<26}{size:>5}{10 * size:>5}{small.seconds:>9.3f}{large.seconds:>6.2f}{time:>8.1f}"
            f"{small.megabytes:>7.0f}{large.megabytes:>5.0f}{memory:>8.1f}"
        )
    print(f"growth: at most {worst:.1f} times, where {LARGEST_GROWTH} is allowed")
    if worst > LARGEST_GROWTH:
        raise SystemExit(1)
