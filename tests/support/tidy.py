"""Runs clang-tidy on the sources that are named, and prints what it finds.

Most of its time goes on the headers, so it is given several sources of a folder as one text. Such a batch
is halved until it passes or is one file, so each finding is that of a file as the build compiles it.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path("build").resolve()
MOST_IN_BATCH = 12
PRIVATE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.M | re.S)
DECLARED = re.compile(r"^(?:class|struct|enum|using)(?: class)? (\w+)|^\w[^(={\n]*?(\w+)(?:\(| =|\{)", re.M)


@dataclass
class Batch:
    flags: list[str]
    files: list[Path] = field(default_factory=list)
    private_names: set[str] = field(default_factory=set)


def private_names(file: Path) -> set[str]:
    declarations = DECLARED.findall("\n".join(PRIVATE.findall(file.read_text())))
    return {kind or value for kind, value in declarations} - {"namespace", "template"}


def batches(files: list[Path]) -> list[Batch]:
    """Files go together if they have the same flags, and no private name in common."""
    commands = {Path(each["file"]): each["command"] for each in json.loads((BUILD / "compile_commands.json").read_text())}
    made: list[Batch] = []
    for file in files:
        # The grammar takes a minute, so it is not to be tried twice.
        if file not in commands or "<boost/spirit/" in file.read_text():
            made.append(Batch([], [file]))
            continue
        flags = shlex.split(commands[file].split(" -o ")[0])[1:] + ["-iquote", str(file.parent)]
        names = private_names(file)
        fits = (each for each in made
                if each.flags == flags and len(each.files) < MOST_IN_BATCH and not names & each.private_names)
        batch = next(fits, None) or Batch(flags)
        if not batch.files:
            made.append(batch)
        batch.files.append(file)
        batch.private_names |= names
    return made


def tidy(*arguments: object) -> str:
    done = subprocess.run(["clang-tidy-14", "--quiet", *map(str, arguments)], capture_output=True, text=True, check=False)
    return (done.stdout + done.stderr or "clang-tidy failed\n") if done.returncode else ""


def findings(files: list[Path], flags: list[str]) -> str:
    if len(files) == 1:
        return tidy("-p", BUILD, files[0])
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=BUILD) as joined:
        joined.write("".join(file.read_text() for file in files))
        joined.flush()
        if not tidy("--config-file=.clang-tidy", joined.name, "--", *flags):
            return ""
    middle = len(files) // 2
    return findings(files[:middle], flags) + findings(files[middle:], flags)


def main(names: list[str]) -> int:
    work = sorted(batches([Path(name).resolve() for name in names]), key=lambda each: -len(each.files))
    is_clean = True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for found in pool.map(lambda batch: findings(batch.files, batch.flags), work):
            print(found, end="", flush=True)
            is_clean &= not found
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
