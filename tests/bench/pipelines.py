"""Six scheduled pipelines, against the same in Halide and against the machine's limits."""

import json
import os
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

# Pleat asks for them, so what it is compared with gets them too.
WITH_HUGE_PAGES = ("env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1")

HERE = Path(__file__).resolve().parent
HEIGHT, WIDTH = 1536, 2560
ROUNDS = 5

Run = Callable[..., str]


@dataclass
class Pipeline:
    name: str
    element: str
    adds: int  # Of floats, for each element of the result.
    roots: int = 0
    most_cores: int = 1 << 20

    def text(self) -> str:
        if not self.name.startswith("chain"):
            return (HERE / "pipelines" / f"{self.name}.pleat").read_text()
        length = int(self.name.removeprefix("chain"))
        names = ["src", *(f"s{i}" for i in range(1, length)), "out"]
        body = "".join(f"{b}[y, x] = ({a}[y + 1, x] + {a}[y + 1, x + 2] + {a}[y, x + 1] + {a}[y + 2, x + 1]) * 0.25\n"
                       for a, b in zip(names, names[1:]))
        slid = "".join(f"{name}: store_at(out.strip) compute_at(out.row) vectorize(x, 8)\n" for name in names[1:-1])
        return (f"pipeline chain(src: f32[h, w]) -> (out: f32[h - {2 * length}, w - {2 * length}]) {{\n{body}}}\n"
                f"schedule {{\nout: split(y, strip, row, 128) parallel(strip) vectorize(x, 8)\n{slid}}}\n")

    def limit(self, costs: dict[str, float]) -> tuple[float, str]:
        """The seconds that its dearest resource would need, if every core that it can use were as fast as one alone."""
        share = HEIGHT * WIDTH / min(self.most_cores, os.cpu_count() or 1)
        return max((costs[f"copy{int(self.element[1:]) // 8}"] * share, "memory"),
                   (costs["add"] * self.adds * share, "additions"), (costs["sqrt"] * self.roots * share, "square roots"))


PIPELINES = [Pipeline("blur", "u16", 0), Pipeline("chain8", "f32", 24), Pipeline("chain32", "f32", 96), Pipeline("corners", "f32", 9),
             Pipeline("overlap", "f32", 4, roots=8, most_cores=2), Pipeline("columns", "u8", 0, most_cores=1)]


def compare(run: Run, pleat: Path, scratch: Path) -> None:
    def built(name: str, *flags: str) -> Path:
        run("c++", "-std=c++17", f"-I{HERE.parents[1]}", HERE / f"{name}.cpp", *flags, "-o", scratch / name)
        return scratch / name

    def table(program: Path) -> dict[str, list[float]]:
        return {name: [float(each) for each in figures] for name, *figures in map(str.split, run(*WITH_HUGE_PAGES, program).splitlines())}

    def measure(pipeline: Pipeline, *options: object) -> list[float]:
        run(pleat, "run", scratch / f"{pipeline.name}.pleat", f"src={scratch}/{pipeline.element}.npy", "-o", f"out={scratch}/out.npy",
            "--repeat", 20, "--report", scratch / "report.json", *options)
        report = json.loads((scratch / "report.json").read_text())
        return [report["compile_seconds"], report["run_seconds"]]

    for pipeline in PIPELINES:
        (scratch / f"{pipeline.name}.pleat").write_text(pipeline.text())
    for element in {pipeline.element for pipeline in PIPELINES}:
        (scratch / "picture.pleat").write_text(f"pipeline picture(h: index, w: index) -> (out: {element}[h, w]) {{\n"
                                               f"out[y, x] = {element}((x * 7 + y * 13) % 251)\n}}\n")
        run(pleat, "run", scratch / "picture.pleat", f"h={HEIGHT}", f"w={WIDTH}", "-o", f"out={scratch}/{element}.npy")
    # Debian keeps each version's header and library under its own name.
    versions = [folder.name.removeprefix("halide") for folder in sorted(Path("/usr/include").glob("halide*"))]
    halide = built("halide", "-O1", *(flag for v in versions[-1:] for flag in (f"-I/usr/include/halide{v}", f"-lHalide{v}")))
    limits = built("limits", "-O3", "-march=native", "-fno-math-errno")

    overlap = next(pipeline for pipeline in PIPELINES if pipeline.name == "overlap")
    rounds = [(table(halide), {each.name: measure(each) for each in PIPELINES}, table(limits), measure(overlap, "--without", "fork_async"))
              for _ in range(ROUNDS)]
    costs = {name: min(each[2][name][0] for each in rounds) for name in rounds[0][2]}
    shares = []
    for pipeline in PIPELINES:
        name = pipeline.name
        compiling, running = (statistics.median(ours[name][i] for _, ours, _, _ in rounds) for i in (0, 1))
        least, resource = pipeline.limit(costs)
        line = f"pipelines: {name} compiles in {compiling * 1000:.0f} ms and runs in {running * 1000:.2f} ms, {running / least:.1f} times the limit of {resource}"
        if rounds[0][0]:
            shares.append([statistics.median(ours[name][i] / theirs[name][i] for theirs, ours, _, _ in rounds) for i in (0, 1)])
            line += f"; {shares[-1][0]:.2f} and {shares[-1][1]:.2f} of Halide's times"
        print(line)
    gain = statistics.median(serial[1] / ours["overlap"][1] for _, ours, _, serial in rounds)
    print(f"pipelines: async makes overlap {gain:.2f} times as fast")
    if shares:
        compiling, running = map(statistics.geometric_mean, zip(*shares))
        print(f"pipelines: by geometric mean, {compiling:.2f} of Halide's compile time and {running:.2f} of its run time")
    else:
        print("pipelines: Halide is not installed (libhalide14-0-dev), so there is nothing to compare with")
