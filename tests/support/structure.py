"""Prints each include against the layers, operand taken by number, and class name used twice."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A layer may include itself and those before it. The longest prefix of a file's path names its layer.
LAYERS = """
    runtime core/include
    core/support core/term core/ir core/logic core/reason core/syntax core/elaborate core/rules
    core/dialect core/rewrite core/data core/interpret core/command core/compile core/api
    backend
    passes/passes.h passes/analysis passes/arrays passes/stages passes/checks passes/loops passes/tasks
    passes/flat passes/api passes
    rulegen/prove rulegen/terminate rulegen/emit rulegen/api rulegen
    adapters tools
""".split()

# What a layer does without, although it comes earlier.
APART = {
    "backend/": ["core/interpret"],
    "passes/": ["backend"],
    "rulegen/": ["backend", "passes"],
    # So that pleat-rules works while the shipped rules are broken.
    **{f"rulegen/{part}": ["core/compile", "core/api"] for part in ("prove", "terminate", "emit", "main.cpp")},
    # These show that the public headers are enough for a pass.
    **{f"passes/flat/{name}.cpp": ["core/", "passes/"] for name in ("unroll", "hoist_storage")},
}

BY_NUMBER = re.compile(
    r"\[\d\]\[\d\]"                              # item[1][0]
    r"|\b(with|enter)_operand\([^;{}]*?, \d[,)]"  # with_operand(loop, 4, body)
    r"|operands\(\)\[\d\]"
    r"|[<>]=? Op::[A-Z]|Op::\w+ [<>]=? "         # A range of the enum.
)

CLASS = re.compile(r"^(?:class|struct) (\w+)(?: final)?(?: :[^;{]*)? \{", re.M)


def layer_of(path: str) -> str | None:
    return max((each for each in LAYERS if path == each or path.startswith(each + "/")), key=len, default=None)


def faults_in(path: str, text: str) -> list[str]:
    own = layer_of(path)
    if own is None or (own in ("core", "passes", "rulegen") and path.count("/") > 1):
        return [f"{path}: its folder is no layer; list it in {Path(__file__).name}"]
    faults = []
    for number, line in enumerate(text.splitlines(), 1):
        include = re.match(r'#include "(.*/.*)"', line)
        target = include[1] if include else ""
        other = "core/include" if target.startswith("pleat/") else layer_of(target)
        is_barred = any(path.startswith(a) and target.startswith(tuple(b)) for a, b in APART.items())
        if other and (LAYERS.index(other) > LAYERS.index(own) or is_barred):
            faults.append(f"{path}:{number}: {own} may not include {target}")
        if BY_NUMBER.search(line):
            faults.append(f"{path}:{number}: name the operand, or the trait: {line.strip()}")
    return faults


def clashes(texts: dict[str, str]) -> list[str]:
    """The linker silently merges the inline members of two classes with one name."""
    first: dict[tuple[str, str], str] = {}
    faults = []
    for path, text in texts.items():
        namespace = re.search(r"^namespace (\S+) \{", text, re.M)
        for name in CLASS.findall(re.sub(r"namespace \{.*?\}  // namespace\n", "", text, flags=re.S)):
            other = first.setdefault((namespace[1] if namespace else "", name), path)
            if other != path:
                faults.append(f"{path}: {other} also defines {name}")
    return faults


def main(root: Path) -> int:
    folders = {layer.split("/")[0] for layer in LAYERS}
    files = sorted(file for folder in folders for file in (root / folder).rglob("*") if file.suffix in (".h", ".cpp"))
    texts = {str(file.relative_to(root)): file.read_text() for file in files}
    faults = [fault for path, text in texts.items() for fault in faults_in(path, text)] + clashes(texts)
    print("\n".join(faults) or f"{len(files)} files are in order")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT))
