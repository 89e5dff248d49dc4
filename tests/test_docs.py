"""The manual is true: its commands and examples run, and what it names exists.

manual.py says how a block is marked, and doc_setups.py has what each page takes for granted.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from conftest import ROOT, Lakehouse, Server
from doc_setups import PIPELINE, SETUPS
from kafka_client import MockKafka
from manual import Block, Reader, blocks_of, prose_of

from web import Client, eventually

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md"), *ROOT.glob("examples/*/README.md")])
CODE_FOLDERS = ["src", "python", "tests", "tools", "bench", "packaging", "cmake", "ui"]


def code_in(language: str) -> list[Block]:
    blocks = [block for page in PAGES for block in blocks_of(page)]
    return [block for block in blocks if block.language == language and block.mark != "syntax"]


def spans_of(page: Path) -> list[str]:
    return re.findall(r"(?<!`)`([^`\n]+)`(?!`)", prose_of(page))


def command_lines() -> Iterator[tuple[str, str]]:
    """Each line of a shell's block and each span of code, with its place."""
    for block in code_in("sh") + code_in("console"):
        for line in block.text.replace("\\\n", " ").splitlines():
            if block.language == "sh" or line.startswith("$ "):
                yield block.place, line.partition(" # ")[0]
    for page in PAGES:
        yield from ((page.name, span) for span in spans_of(page))


@pytest.fixture
def reader(lakehouse: Lakehouse) -> Iterator[Reader]:
    lakehouse.env.pop("LOCHAN_TOKEN", None)
    with Reader(lakehouse) as made:
        yield made


def test_readme(reader: Reader) -> None:
    reader.follow(ROOT / "README.md")


def test_tutorial_and_operations(lakehouse: Lakehouse, reader: Reader) -> None:
    reader.follow(DOCS / "tutorial.md")
    reader.stop("server")
    lakehouse.env["LOCHAN_HOME"] = str(lakehouse.root / "shop-lakehouse")
    with Server(lakehouse, lakehouse.root / "shop") as server:
        panels = [Client(server).get("dashboard/panel", id="shop/takings", panel=n) for n in (1, 2)]
    assert [panel.json["rows"][0] for panel in panels] == [["69.40"], ["Glen Grocers", "60.90"]]
    lakehouse.project("", name="ingest", schema="shop")
    reader.follow(DOCS / "operations.md")
    lakehouse.env["LOCHAN_HOME"] = str(lakehouse.root / "new-lakehouse")
    assert lakehouse.rows("SELECT payment_id FROM shop.silver ORDER BY 1") == [("P2",), ("P6",)]


@pytest.mark.parametrize("page", SETUPS)
def test_page(reader: Reader, page: str) -> None:
    reader.shell(SETUPS[page], "its set-up")
    reader.follow(DOCS / f"{page}.md")


def test_kafka_and_sinks(reader: Reader) -> None:
    with closing(MockKafka()) as kafka:
        reader.stand_ins["broker:9092"] = kafka.servers
        kafka.create_topic("alerts")
        kafka.create_topic("payments")
        kafka.send("payments", ['{"id": 1, "card": "C1", "amount": 2.5}'] * 4)
        reader.shell(PIPELINE, "its set-up")
        reader.follow(DOCS / "kafka.md")
        reader.shell(
            "sed -i 's/AS received/AS paid_at/' transformations/*; lochan run --full-refresh-all",
            "the column that the next page reads",
        )
        reader.follow(DOCS / "sinks.md")
        assert kafka.read("alerts")


def follow_guide(reader: Reader, name: str) -> None:
    """In the folder `fraud`. The options that a comment offers are given too."""
    reader.stand_ins |= {f"# --param rows={rows}": "--param rows=2000" for rows in (1000000, 50000)}
    reader.shell("cd fraud; export PGPASSWORD=secret LOCHAN_TOKEN=secret", "its set-up")
    reader.follow(ROOT / "examples" / name / "README.md")


@pytest.mark.parametrize("name", ["cards", "ledger"])
def test_guide_of_an_example(lakehouse: Lakehouse, reader: Reader, name: str) -> None:
    lakehouse.run("init", "fraud", "--example", name)
    follow_guide(reader, name)


def test_examples_and_the_guide_of_upi(lakehouse: Lakehouse, reader: Reader) -> None:
    reader.stand_ins["rows=100000 "] = "rows=2000 "
    reader.stand_ins["minutes=600 --param pause=0.5"] = "minutes=180 --param pause=0.001"
    reader.follow(DOCS / "examples.md")
    alerts = "SELECT count(*) FROM lambda_upi.streaming_fraud_alerts"
    before = lakehouse.rows(alerts)
    follow_guide(reader, "upi")
    eventually(lambda: lakehouse.rows(alerts) > before)


def test_every_page_with_a_server_is_followed() -> None:
    """Those of `cluster` and `s3` by tests in services/."""
    followed = {*SETUPS, "tutorial", "kafka", "sinks", "examples", "README", "cluster", "s3"}
    pages = {page.stem for page in PAGES if any(each.mark == "server" for each in blocks_of(page))}
    assert pages <= followed


def test_sql_parses(lakehouse: Lakehouse) -> None:
    """`graph` lists the faults of all of a pipeline's files, and runs none of them."""
    sources = {re.sub(r"\W", "_", block.place) + ".sql": block.text for block in code_in("sql")}
    spec = lakehouse.project(sources | {"control.sql": "SELECT * FORM t"})
    faults = lakehouse.run("graph", "--spec", spec, status=1).stderr
    assert re.findall(r"error: \[PARSE_.*\n +at \S*/(\w+)", faults) == ["control"]


def test_python_compiles_and_yaml_loads() -> None:
    assert all([ast.parse(block.text, block.place) for block in code_in("python")])
    assert all([yaml.safe_load(block.text) for block in code_in("yaml")])


def test_commands_and_options_exist(lakehouse: Lakehouse) -> None:
    overview = lakehouse.run("--help").stdout
    names = re.findall(r"^  ([a-z][a-z-]+) ", overview, re.MULTILINE)
    helps = {name: lakehouse.run(name, "--help").stdout for name in names}
    scripts = [
        path.read_text() for folder in ("tools", "bench") for path in (ROOT / folder).rglob("*.py")
    ]
    anywhere = "\n".join([overview, *helps.values(), *scripts])
    makefile = (ROOT / "Makefile").read_text()
    unknown = []
    for place, line in command_lines():
        if target := re.match(r"make ([a-z-]+)", line):
            unknown += [] if f"\n{target[1]}:" in makefile else [(place, line)]
        uses = re.findall(r"(?:^|[ (])lochan ([a-z][a-z-]+)([^&|;)]*)", re.sub(r'".*?"', "", line))
        for command, arguments in uses or [("", line)] * line.startswith("--"):
            described = helps.get(command, "") if command else anywhere
            options = re.findall(r"(?<!\S)--[a-z][a-z-]*", arguments)
            if not described or not all(
                re.search(rf"{each}(?![\w-])", described) for each in options
            ):
                unknown.append((place, line))
    assert unknown == []


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere() -> None:
    broken = []
    for page in PAGES:
        for link in re.findall(
            r"\]\((?!https?:)([^) ]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))
        ):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, link))
    assert broken == []


def test_named_source_files_exist() -> None:
    """A file may be named by the end of its path, or by a pattern."""
    files = [path for folder in CODE_FOLDERS for path in (ROOT / folder).rglob("*.*")]
    files += (ROOT / ".env/include").glob("*.h")
    of_lochan = rf"[\w*/]+\.[ch]|({'|'.join(CODE_FOLDERS)})/[\w*/-]+\.(py|sh|sql|js|cmake)"
    named = {
        (page.name, name)
        for page in PAGES
        for span in spans_of(page)
        if re.fullmatch(of_lochan, name := re.split(r" |::", span)[0])
    }
    assert len(named) > 20
    assert [each for each in sorted(named) if not any(file.match(each[1]) for file in files)] == []
