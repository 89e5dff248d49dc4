"""Check that every include under src/ points down the layers of docs/architecture.md."""

import re
import sys
from pathlib import Path

LAYERS = [
    ["cli"],
    ["web", "pgwire"],
    ["job"],
    ["connect"],
    ["pipeline", "erase"],
    ["refresh", "statement", "backup"],
    ["write"],
    ["exec"],
    ["spark"],
    ["bind"],
    ["sql", "source", "catalog"],
    ["plan", "delta"],
    ["parquet", "arrow"],
    ["duck", "store", "rpc"],
    ["base"],
]
DEPTH = {folder: depth for depth, row in enumerate(LAYERS) for folder in row}


def main() -> None:
    source = Path(__file__).resolve().parent.parent / "src"
    faults = []
    for file in sorted(source.rglob("*.[ch]")):
        folder = file.relative_to(source).parts[0]
        for included in re.findall(r'^#include "(\w+)/', file.read_text(), re.MULTILINE):
            if included != folder and DEPTH[included] <= DEPTH[folder]:
                faults.append(f"{file}: {folder}/ may not include from {included}/")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
