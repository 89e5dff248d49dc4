"""docs/guarantees.md names only tests that exist."""

import re

from conftest import ROOT


def test_each_named_test_exists() -> None:
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", (ROOT / "docs/guarantees.md").read_text())
    sources = {file: (ROOT / "tests" / file).read_text() for file, _ in named}
    assert len(named) > 40
    assert [(file, test) for file, test in named if f"\ndef {test}(" not in sources[file]] == []
