"""Reads the manual's fenced blocks, and follows them as a reader would.

A fence's info string is a language, and maybe one mark:

    file=PATH   the block is saved under that name, for later commands
    syntax      a sketch of a grammar, which is not code
    server      it needs a server, or starts one, so it is checked but not run
    checkout    it needs lochan's own checkout, so it is checked but not run

A `console` block has commands after `$ `, each with its whole output. There `...` stands for any
text, and neither spacing nor a time is compared.
"""

import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

from conftest import ROOT, Lakehouse

FENCE = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
DURATION = re.compile(r"\b[\d.,]+ m?s\b")
STREAM_QUERY = re.compile(r"(\A|(?<=;\n))(?=SELECT[^;]*\b(STREAM|cloud_files)\b)")
DEFINES_DATASET = re.compile(r"CREATE [A-Z ]*(STREAMING TABLE|MATERIALIZED VIEW|FLOW|SINK)|@dp\.")


@dataclass
class Block:
    place: str
    language: str
    mark: str
    text: str


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    blocks = []
    for fence in FENCE.finditer(text):
        line = text.count("\n", 0, fence.start()) + 1
        language, _, mark = fence[2].partition(" ")
        place = f"{page.relative_to(ROOT)}:{line}"
        blocks.append(Block(place, language, mark, textwrap.dedent(fence[3])))
    return blocks


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def is_shown_by(shown: str, output: str) -> bool:
    shown, output = (" ".join(DURATION.sub("TIME", text).split()) for text in (shown, output))
    pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
    return re.fullmatch(pattern, output) is not None


class Reader:
    """A shell in a scratch folder, whose variables and working folder last from block to block."""

    def __init__(self, lakehouse: Lakehouse) -> None:
        self.lakehouse = lakehouse
        self.saved = lakehouse.write(".shell", "")
        programs = lakehouse.root / "build"
        programs.mkdir()
        (programs / "lochan").symlink_to(lakehouse.program)
        self.env = lakehouse.env | {"PATH": f"{programs}:{lakehouse.env['PATH']}"}

    def shell(self, script: str, place: str, fails: bool = False, stdin: str = "") -> str:
        keep = """trap '{ export -p; printf "cd %q\\n" "$PWD"; } > "$0"' EXIT"""
        done = subprocess.run(
            ["bash", "-ec", f'. "$0"; {keep}\n{script}', self.saved],
            env=self.env,
            cwd=self.lakehouse.root,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert bool(done.returncode) == fails, f"{place}: {script}\n{done.stdout}"
        assert "Sanitizer" not in done.stdout and "runtime error:" not in done.stdout, done.stdout
        return done.stdout

    def follow(self, page: Path) -> None:
        for block in blocks_of(page):
            if block.mark.startswith("file="):
                self.shell(
                    f"cat > {block.mark.removeprefix('file=')}", block.place, stdin=block.text
                )
            elif block.mark:
                continue
            elif block.language == "sh":
                self.shell(block.text, block.place)
            elif block.language == "console":
                self.compare(block)
            elif block.language in ("sql", "python"):
                self.run_code(block)

    def compare(self, block: Block) -> None:
        for step in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            output = self.shell(command, block.place, fails="error: [" in shown)
            assert is_shown_by(shown, output), f"{block.place}: {command}\n{output}"

    def run_code(self, block: Block) -> None:
        """Definitions go in the pipeline of the working folder, as does a query of a stream. Other
        Python comes after that of the file given.py."""
        name = f"line_{block.place.rpartition(':')[2]}"
        code = STREAM_QUERY.sub(
            lambda at: f"CREATE STREAMING TABLE {name}_{at.end()} AS ", block.text
        )
        is_sql = block.language == "sql"
        file = f"{name}.{'sql' if is_sql else 'py'}"
        if DEFINES_DATASET.search(code):
            script = f"cat > transformations/{file}; lochan run"
        else:
            script = "lochan sql" if is_sql else f"cat given.py - > {file}; lochan exec {file}"
        self.shell(script, block.place, stdin=code)
