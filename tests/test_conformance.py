"""Compares answers with those recorded from Apache Spark, which are kept outside the checkout."""

import subprocess
import sys

import pytest
from conftest import Server

PARTS = 4


@pytest.mark.parametrize("part", range(PARTS))
def test_no_answer_differs_from_sparks(lakehouse, shared, part):
    folder = shared / "conformance"
    lines = [line for line in (folder / "spark_sql.jsonl").read_text().split("\n") if line]
    cases = lakehouse.write("cases.jsonl", "\n".join(lines[part::PARTS]))
    script = [sys.executable, folder / "sql_cases.py", "check", cases]
    done = subprocess.run([*script, "--lochan", lakehouse.program], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_pysparks_own_examples_mostly_hold(lakehouse, shared):
    script = [sys.executable, "-B", shared / "conformance" / "pyspark_doctests.py"]
    with Server(lakehouse) as server:
        done = subprocess.run(
            [*script, server.url, "--goal", "0.8"], capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout + done.stderr
