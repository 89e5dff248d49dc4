"""The command line itself: usage, the formats of `lochan sql`, and its shell."""

import csv
import io
import os
import platform
import pty
import re
import select
import subprocess
from collections.abc import Iterator

import pytest
from conftest import Lakehouse


@pytest.mark.parametrize("command", ["init", "run", "dry-run", "sql"])
def test_help(lakehouse: Lakehouse, command: str) -> None:
    assert f"  {command} " in lakehouse.run("--help").stdout
    assert f"Usage: lochan {command}" in lakehouse.run(command, "--help").stdout
    assert not lakehouse.home.exists()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Usage:"),
        (["sqk"], "lochan sql"),
        (["init"], "DIR"),
        (["sql", "--nothing"], "--nothing"),
        (["sql", "SELECT 1"], "unexpected argument"),
        (["sql", "--format", "xml"], "xml"),
        (["sql", "-e", "SELECT 1", "-e", "SELECT 2"], "one -e"),
        (["sql", "--conf", "key"], "key=value"),
    ],
)
def test_wrong_usage(lakehouse: Lakehouse, args: list[str], message: str) -> None:
    done = lakehouse.run(*args, status=2)
    assert message in done.stderr and not done.stdout


def test_table_format(lakehouse: Lakehouse) -> None:
    assert lakehouse.run("sql", "-e", "VALUES (10, '日本'), (NULL, 'a') t(n, s)").stdout == (
        "+------+------+\n"
        "|    n | s    |\n"
        "+------+------+\n"
        "|   10 | 日本 |\n"
        "| NULL | a    |\n"
        "+------+------+\n"
        "2 rows\n"
    )


def test_long_table_has_every_row(lakehouse: Lakehouse) -> None:
    lines = lakehouse.run("sql", "-e", "SELECT * FROM range(20000)").stdout.splitlines()
    assert [int(line.strip("| ")) for line in lines[3:-2]] == list(range(20000))


def test_csv_prints_only_the_last_statement(lakehouse: Lakehouse) -> None:
    script = r"""SELECT 1; SELECT 'a,"b"\nc' AS `x,y`, '' AS e, NULL AS n, 1.50 AS d; -- end"""
    output = lakehouse.run("sql", "--format", "csv", "-e", script).stdout
    assert output.endswith(',"",,1.50\n')
    rows = list(csv.reader(io.StringIO(output)))
    assert rows == [["x,y", "e", "n", "d"], ['a,"b"\nc', "", "", "1.50"]]


def test_csv_quotes_only_what_needs_it(lakehouse: Lakehouse) -> None:
    script = """SELECT -1.5e10 AS r, true AS b, DATE '2024-01-31' AS d, int(NULL) AS n,
        TIMESTAMP '2024-01-31 10:00:00' AS t, array(1, 2) AS a, date(NULL) AS z"""
    output = lakehouse.run("sql", "--format", "csv", "-e", script).stdout
    assert output == 'r,b,d,n,t,a,z\n-1.5E10,true,2024-01-31,,2024-01-31 10:00:00,"[1, 2]",\n'


def test_json_keeps_types(lakehouse: Lakehouse) -> None:
    rows = lakehouse.sql("SELECT 1 AS i, true AS b, NULL AS n, array('x') AS a, struct(1.5 d) s")
    assert rows == [{"i": 1, "b": True, "n": None, "a": ["x"], "s": {"d": 1.5}}]


def test_control_characters_are_made_visible(lakehouse: Lakehouse) -> None:
    output = lakehouse.run("sql", "-e", r"SELECT '\033[2J\u009b' AS s, X'ff' AS b").stdout
    assert r"\x1b[2J\u009b" in output and r"\xff" in output
    assert "\x1b" not in lakehouse.sql_error("SELECT `\x1b[2J`")


def test_a_script_stops_at_its_first_error(lakehouse: Lakehouse) -> None:
    script = "SELECT 1 / 0; CREATE SCHEMA later"
    assert "[DIVIDE_BY_ZERO]" in lakehouse.run("sql", "--format=csv", "-e", script, status=1).stderr
    assert lakehouse.rows("SHOW SCHEMAS") == [("default",)]
    lakehouse.run("sql", "--keep-going", "-e", script, status=1)
    assert lakehouse.rows("SHOW SCHEMAS") == [("default",), ("later",)]


def test_a_full_disk_is_an_error(lakehouse: Lakehouse) -> None:
    with open("/dev/full", "w") as full:
        command = [lakehouse.program, "sql", "-e", "SELECT 1"]
        done = subprocess.run(command, env=lakehouse.env, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"standard output" in done.stderr


class Terminal:
    def __init__(self, lakehouse: Lakehouse) -> None:
        self.fd, child = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", lakehouse.program, "sql"],
            env=lakehouse.env | {"TERM": "vt100"},
            stdin=child,
            stdout=child,
            stderr=child,
        )
        os.close(child)
        self.unread = b""
        self.expect("main.default> ")

    def send(self, keys: str) -> None:
        os.write(self.fd, keys.encode())

    def expect(self, text: str) -> None:
        while text.encode() not in self.unread:
            assert select.select([self.fd], [], [], 60)[0], f"no {text} in {self.unread!r}"
            self.unread += os.read(self.fd, 4096)
        self.unread = self.unread.partition(text.encode())[2]

    def interrupt_until(self, text: str) -> None:
        """Ctrl-C does nothing in the moment before the program starts to wait or to work."""
        for _ in range(300):
            self.send("\x03")
            while select.select([self.fd], [], [], 0.2)[0]:
                self.unread += os.read(self.fd, 4096)
            if text.encode() in self.unread:
                break
        self.expect(text)


@pytest.fixture
def terminal(lakehouse: Lakehouse) -> Iterator[Terminal]:
    opened = Terminal(lakehouse)
    yield opened
    opened.process.kill()
    opened.process.wait()
    os.close(opened.fd)


def test_shell(lakehouse: Lakehouse, terminal: Terminal) -> None:
    terminal.send("SELECT upper('é;'),\n")
    terminal.expect("...> ")
    terminal.send("6 * 7;\n")
    for text in ["É;", "42", "main.default> "]:
        terminal.expect(text)
    terminal.send("SELECT nothing;\n")
    terminal.expect("UNRESOLVED_COLUMN")
    terminal.expect("main.default> ")
    terminal.send("\x1b[A\x1b[A\n")
    terminal.expect("42")
    terminal.expect("main.default> ")
    terminal.send("CREATE USER u PASSWORD 'sesame'; SELECT 6 * 9;\n")
    terminal.expect("54")
    terminal.expect("main.default> ")
    terminal.send("exit\n")
    assert terminal.process.wait(60) == 0
    assert "sesame" not in (lakehouse.home / "sql_history").read_text()
    assert (lakehouse.home / "sql_history").stat().st_mode & 0o077 == 0


def test_ctrl_c_keeps_the_shell(terminal: Terminal) -> None:
    terminal.send("SELECT 'unfinished\n")
    terminal.expect("...> ")
    terminal.interrupt_until("main.default> ")
    terminal.send("SELECT 6 * 7; SELECT max(hash(id)) FROM range(1000000000000);\n")
    terminal.expect("42")
    terminal.interrupt_until("OPERATION_CANCELED")
    terminal.expect("main.default> ")
    terminal.send("SELECT 6 * 9;\n")
    terminal.expect("54")


def test_ctrl_c_stops_the_printing_of_a_table(terminal: Terminal) -> None:
    terminal.send("CREATE TABLE t AS SELECT id + 7000000 AS n FROM range(3000000); TABLE t;\n")
    terminal.expect("7000001")
    terminal.interrupt_until("OPERATION_CANCELED")


def test_threads_and_memory_can_change_between_queries(lakehouse):
    wide = "SELECT size(collect_list(repeat('x', 1000) || id)) AS n FROM range(100000)"
    resized = "SELECT 1; SET lochan.threads = 1; SET lochan.memory_limit = 16MiB;"
    assert "[OUT_OF_MEMORY]" in lakehouse.sql_error(resized + wide)
    assert lakehouse.rows(f"{resized} SET lochan.memory_limit = 1GiB; {wide}") == [(100000,)]


def test_the_version_the_man_page_and_completions(lakehouse: Lakehouse) -> None:
    assert re.fullmatch(r"lochan \d+\.\d+\.\d+\n", lakehouse.run("--version").stdout)
    commands = re.findall(r"^  ([a-z][a-z-]+) ", lakehouse.run("--help").stdout, re.MULTILINE)
    assert re.findall(r'^\.SS "lochan (\S+)', lakehouse.run("--man").stdout, re.M) == commands
    for shell in ("zsh", "fish"):
        assert "full-refresh-all" in lakehouse.run("--completion", shell).stdout
    script = lakehouse.run("--completion", "bash").stdout
    for words, offered in [
        ("dry", "dry-run"),
        ("run --cont", "--continuous"),
        ("job res", "resume"),
    ]:
        ask = (
            f"COMP_WORDS=(lochan {words}) COMP_CWORD={len(words.split())}; _lochan; echo $COMPREPLY"
        )
        assert subprocess.check_output(["bash", "-c", script + ask], text=True).strip() == offered


def test_large_libraries_are_loaded_on_first_use(lakehouse: Lakehouse) -> None:
    lakehouse.env["LD_DEBUG"] = "files"
    at_start = lakehouse.run("--version").stderr
    if platform.machine() != "x86_64" or re.search(r"lib[at]san", at_start):
        pytest.skip("this build links them")
    assert "libglib" in at_start and not re.search("duckdb|kafka|curl|httpd|ssl|aws", at_start)
    query = lakehouse.run("sql", "-e", "SELECT sum(id) + 0.5D FROM range(100)")
    assert "4950.5" in query.stdout and "libduckdb" in query.stderr and "kafka" not in query.stderr
