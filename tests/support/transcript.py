"""Runs the commands that a page or a rule file shows, and compares what they print.

In Markdown, a fenced block whose info string names a file (```rules my.rules) is written to a
scratch folder, and a ```console block is run there: `$ ` starts a command, and the lines up to the
next are its output. In a rule file the same transcript stands in comments that start with `#| `.
In expected output `...` stands for any text. A command must succeed unless `[exit N]` follows it.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
ROOT = Path(__file__).resolve().parents[2]


def matches(expected: str, actual: str) -> bool:
    pattern = ".*".join(re.escape(part) for part in re.split(r"\n?\.\.\.\n?", expected.strip()))
    return re.fullmatch(pattern, actual.strip(), re.DOTALL) is not None


def run_transcript(transcript: str, folder: Path, build: Path) -> list[bool]:
    environment = {
        **os.environ,
        "PATH": f"{build / 'bin'}:{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(folder / "cache"),
        "PYTHON": sys.executable,
    }
    outcomes = []
    for step in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command], cwd=folder, env=environment, timeout=600,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False,
        )
        actual = done.stdout + (f"[exit {done.returncode}]" if done.returncode else "")
        outcomes.append(matches(expected, actual) and ("[exit" in expected) == bool(done.returncode))
        if not outcomes[-1]:
            print(f"$ {command}\n--- expected\n{expected}--- actual\n{actual}\n")
    return outcomes


def run_file(path: Path, folder: Path, build: Path) -> list[bool]:
    text = path.read_text()
    if path.suffix == ".rules":
        shutil.copy(path, folder)
        return run_transcript("".join(re.findall(r"^#\| ?(.*\n)", text, re.MULTILINE)), folder, build) or [False]
    outcomes = []
    for kind, name, block in re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if name:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(block)
        elif kind == "console":
            outcomes += run_transcript(block, folder, build)
    return outcomes


def main(build: Path, path: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in ("core", "examples", "rules", "runtime", "tests"):
            (folder / name).symlink_to(ROOT / name)
        (folder / "build").symlink_to(build)
        outcomes = run_file(path, folder, build)
    return SKIPPED if not outcomes else int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
