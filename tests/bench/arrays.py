"""The benchmarks of array operations; docs/performance.md says what each measures."""

import json
import re
import statistics
import subprocess
from pathlib import Path
from typing import Callable

import numpy
from pipelines import WITH_HUGE_PAGES

Run = Callable[..., subprocess.CompletedProcess[str]]
ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 5
REPEATS = 5


def against_loop_nests(run: Run, pleat: Path, scratch: Path) -> None:
    rng = numpy.random.default_rng(1)

    def uniform(low: float, high: float, *shape: int) -> numpy.ndarray:
        return rng.uniform(low, high, shape).astype("float32")

    def clusters(dimensions: int) -> dict[str, numpy.ndarray]:
        first = uniform(-9, 9, 16, dimensions)
        points = first[rng.integers(0, 16, 100_000)] + uniform(-1, 1, 100_000, dimensions)
        return {"points": points, "first": first, "sizes": numpy.array([dimensions, 3])}

    options = {"spot": uniform(10, 100, 2**20), "strike": uniform(10, 100, 2**20), "years": uniform(0.25, 10, 2**20)}
    cases = [
        ("black_scholes", "", "puts", options),
        ("k_means", " in 3 dimensions", "centres", clusters(3)),
        ("k_means", " in 32 dimensions", "centres", clusters(32)),
        ("max_segment_sum", "", "best", {"xs": rng.integers(-100, 100, 2**23).astype("int32")}),
    ]
    peer = scratch / "hand_fused"
    run("c++", "-std=c++20", "-O3", "-march=native", "-fopenmp", ROOT / "tests/bench/hand_fused.cpp", "-o", peer)
    for name, variant, output, arrays in cases:
        words = ["rounds=3"] if name == "k_means" else ["-o", f"calls={scratch}/calls.npy"] * (name == "black_scholes")
        for key, array in arrays.items():
            array.tofile(scratch / f"{key}.raw")
            numpy.save(scratch / key, array)
            words += [f"{key}={scratch}/{key}.npy"] * (key != "sizes")

        def ours(*flags: str) -> float:
            run(pleat, "run", ROOT / f"examples/arrays/{name}.pleat", *words, "-o", f"{output}={scratch}/result.npy",
                "--repeat", REPEATS, "--report", scratch / "report.json", *flags)
            return float(json.loads((scratch / "report.json").read_text())["run_seconds"])

        times = [(ours(), float(run(*WITH_HUGE_PAGES, peer, name, scratch, REPEATS).stdout)) for _ in range(ROUNDS)]
        result = numpy.load(scratch / "result.npy").ravel()
        if not numpy.allclose(result, numpy.fromfile(scratch / "result.raw", result.dtype), rtol=1e-3, atol=1e-3):
            raise SystemExit(f"{name}: the two results differ")
        fused = statistics.median(own for own, _ in times)
        print(f"arrays: {name}{variant} takes {fused * 1000:.2f} ms, {statistics.median(a / b for a, b in times):.2f} of "
              f"the loop nest's time; without fusion {ours('--without', 'fuse') / fused:.1f} times as long")


def fusion_scaling(run: Run, pleat: Path, scratch: Path) -> None:
    shapes: dict[str, Callable[[int], str]] = {
        "a chain": lambda i: f"let a{i + 1} = map(|x| x * x + {i}, a{i})",
        "siblings": lambda i: f"let s{i} = map(|x| x ^ {i}, a0)\n    let a{i + 1} = map(|x, y| x * y + 1, a{i}, s{i})",
        "a chain of slices": lambda i: f"let a{i + 1} = map(|x| x * x + {i}, a{i}[1..n - {i}])",
    }

    def seconds(shape: str, operations: int) -> float:
        count = operations // shapes[shape](0).count("map")
        lines = "".join(f"    {shapes[shape](i)}\n" for i in range(count))
        path = scratch / "long.pleat"
        path.write_text(f"pipeline long(a0: i32[n]) -> (out: i32) {{\n    require n > {count}\n{lines}"
                        f"    out = reduce(|a, b| a + b, 0, a{count})\n}}\n")
        reports = (run(pleat, "lower", path, "--after", "fuse", "--time").stderr for _ in range(3))
        return min(sum(map(float, re.findall(r"(\S+) s  \w+", report))) for report in reports)

    for shape in shapes:
        few, many = seconds(shape, 1000), seconds(shape, 10_000)
        print(f"fusion: 10,000 operations in {shape} take {many * 1000:.0f} ms, {many / few:.1f} times as long as 1,000")
