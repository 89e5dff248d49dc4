"""Reads the manual's fenced blocks, and follows them as a reader would.

A fence's info string is a language, and maybe one mark:

    file=PATH   the block is saved under that name, for later commands
    syntax      a sketch of a grammar, which is not code
    server      it needs a server, or starts one
    checkout    it needs lochan's own checkout, so it is checked but not run

A `console` block has commands after `$ `, each with its whole output. There `...` stands for any
text, and neither spacing nor a time is compared.

A command that runs until it is stopped is left running, as in a terminal of its own. `lochan serve`
gets free ports of loopback, which stand in for the usual ones from then on. A test gives stand-ins
for the other servers that a page names, and for sizes.
"""

import re
import shutil
import signal
import subprocess
import sys
import textwrap
import warnings
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from conftest import INTERRUPTIBLE, ROOT, Lakehouse

FENCE = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
DURATION = re.compile(r"\b[\d.,]+ m?s\b")
STREAM_QUERY = re.compile(r"(\A|(?<=;\n))(?=SELECT[^;]*\b(STREAM|cloud_files)\b)")
DEFINES_DATASET = re.compile(r"CREATE [A-Z ]*(STREAMING TABLE|MATERIALIZED VIEW|FLOW|SINK)|@dp\.")

SERVES = re.compile(r"(\w+=\S+ )*lochan serve\b")
CLIENT = re.compile(r"\b(psql|curl)\b")
USUAL_PORTS = {"https?": "4040", "postgresql": "15432", "sc": "15002"}
ON_FREE_PORTS = "--host 127.0.0.1 --port 0 --pg-port 0 --connect-port 0"
NOT_OURS = re.compile(r"[: ](4040|9000|9092|15002|15432)\b")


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
        self.env = lakehouse.env | {"PATH": f"{programs}:{lakehouse.env['PATH']}", "no_proxy": "*"}
        self.stand_ins: dict[str, str] = {}
        self.running: dict[str, subprocess.Popen[str]] = {}

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:
            for name in self.running:
                stack.callback(self.stop, name)

    def with_stand_ins(self, text: str) -> str:
        for written, used in self.stand_ins.items():
            text = text.replace(written, used)
        return text

    def start(self, name: str, command: str) -> subprocess.Popen[str]:
        self.stop(name)
        self.running[name] = subprocess.Popen(
            [*INTERRUPTIBLE, "bash", "-ec", f'. "$0"; exec env {command}', self.saved],
            env=self.env,
            cwd=self.lakehouse.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return self.running[name]

    def stop(self, name: str) -> None:
        """As by Ctrl-C, which it must have waited for."""
        if process := self.running.pop(name, None):
            was_running = process.poll() is None
            process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=60)[0]
            assert was_running and (not process.returncode or "[INTERRUPTED]" in output), output

    def serve(self, command: str) -> None:
        """Of two options with one name, the later counts."""
        output, said = self.start("server", f"{command} {ON_FREE_PORTS}").stdout, ""
        assert output
        while "sc://" not in said:
            said += (line := output.readline())
            assert line, f"{command}\n{said}"
        for scheme, usual in USUAL_PORTS.items():
            self.stand_ins[usual] = re.findall(rf"{scheme}://\S+:(\d+)", said)[0]

    def run_with_servers(self, block: Block) -> None:
        for line in block.text.replace("\\\n", " ").splitlines():
            command = self.with_stand_ins(line).partition(" # ")[0]
            if SERVES.match(command):
                self.serve(command)
            elif "continuous=true" in command:
                self.start("stream", command)
            elif (client := CLIENT.search(command)) and not shutil.which(client[0]):
                warnings.warn(f"{block.place} is not run without {client[0]}", stacklevel=1)
            else:
                assert not NOT_OURS.search(command), f"{block.place} needs a stand-in: {command}"
                command = command.replace("curl ", "curl --fail-with-body --silent ")
                self.shell(command, block.place)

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
            elif block.mark == "server" and block.language == "sh":
                self.run_with_servers(block)
            elif block.mark not in ("", "server"):
                continue
            elif block.language == "sh":
                self.shell(self.with_stand_ins(block.text), block.place)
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
        text = self.with_stand_ins(block.text)
        assert not NOT_OURS.search(text), f"{block.place} needs a stand-in"
        code = STREAM_QUERY.sub(lambda at: f"CREATE STREAMING TABLE {name}_{at.end()} AS ", text)
        is_sql = block.language == "sql"
        file = f"{name}.{'sql' if is_sql else 'py'}"
        if DEFINES_DATASET.search(code):
            script = f"cat > transformations/{file}; lochan run"
        elif block.mark == "server" and not is_sql:
            script = f"{sys.executable} -"
        else:
            script = "lochan sql" if is_sql else f"cat given.py - > {file}; lochan exec {file}"
        self.shell(script, block.place, stdin=code)
