"""The conda packages that lochan runs on, as the environment of this Python has them."""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def packages() -> list[str]:
    listed = (ROOT / "environment.yml").read_text().partition("dependencies:")[2]
    wanted = re.findall(r"- (\S+)", listed.partition("# Build")[0])
    records = (json.loads(file.read_text()) for file in Path(sys.prefix).glob("conda-meta/*.json"))
    return sorted(
        "{name}={version}={build}".format(**record)
        for record in records
        if record["name"] in wanted
    )


if __name__ == "__main__":
    print(*packages())
