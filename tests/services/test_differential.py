"""A sample of generated SQL, beside real Spark."""

import subprocess
import sys
from pathlib import Path

from conftest import Lakehouse, real_spark_environment

ROOT = Path(__file__).resolve().parents[2]


def test_no_answer_differs_from_sparks(lakehouse: Lakehouse) -> None:
    done = subprocess.run(
        [sys.executable, "-B", ROOT / "tools/differential/differ.py", "--count", "400"]
        + ["--lochan", lakehouse.program, "--spark", ROOT / ".env-spark/bin/python"],
        env=real_spark_environment(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "400 cases" in done.stdout, done.stdout + done.stderr
