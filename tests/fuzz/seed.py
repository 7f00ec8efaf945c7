"""usage: seed.py PLEAT TARGET FOLDER. Fills the folder with first inputs for a fuzz target."""

import io
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy

ROOT = Path(__file__).resolve().parents[2]


def sources(suffix: str) -> list[Path]:
    return sorted(path for top in ("examples", "rules", "tests") for path in (ROOT / top).rglob(f"*{suffix}"))


def without_comments(path: Path) -> bytes:
    return re.sub(rb"(?m)^#.*\n", b"", path.read_bytes())


def rules() -> Iterator[bytes]:
    for path in sources(".rules"):
        items = re.split(rb"(?m)^(?=\w)", without_comments(path))
        declarations = b"".join(item for item in items if item.startswith((b"op ", b"guard ", b"lemma ")))
        heading = b"ruleset r in llvm\n" if any(b" in llvm\n" in item for item in items) else b"ruleset r\n"
        if any(item.startswith(b"dialect ") for item in items):
            yield b"".join(items)
        yield from (heading + declarations + item for item in items if item.startswith(b"rule "))


def ir(pleat: str) -> Iterator[bytes]:
    stops = itertools.cycle(["build_loops", "fold_storage", "flatten", "vectorize", "lower_arithmetic"])
    for path, stop in zip(sources(".pleat"), stops):
        yield subprocess.run([pleat, "lower", path, "--after", stop], capture_output=True, check=False).stdout


def npy() -> Iterator[bytes]:
    for kind, shape, order, version in itertools.product(
        ["?", "u1", ">i2", "<f8"], [(), (0, 3), (2, 3, 2)], "CF", [(1, 0), (3, 0)]
    ):
        out = io.BytesIO()
        numpy.lib.format.write_array(out, numpy.ones(shape, kind, order), version)
        yield out.getvalue()


def main(pleat: str, target: str, folder: Path) -> None:
    seeds = {"rules": rules(), "programs": map(without_comments, sources(".pleat")), "ir": ir(pleat), "npy": npy()}
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds[target]):
        (folder / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
