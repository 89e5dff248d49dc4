"""Each way to install gives a lochan that needs nothing of the checkout that it came from."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, Lakehouse, Server

PYTHON = """
import sys
from pyspark import pipelines as dp
from pyspark.sql.functions import udf

@dp.materialized_view
def places():
    return spark.read.table("times").select("local", udf(lambda: sys.prefix)().alias("prefix"))
"""
SQL = """CREATE MATERIALIZED VIEW times
AS SELECT string(from_utc_timestamp('2024-07-01 12:00:00', 'Asia/Kolkata')) AS local"""


def call(*arguments, **options):
    subprocess.run(arguments, check=True, **options)


@pytest.fixture(scope="module")
def prefixes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    clone = folder / "clone"
    call("make", "install", f"PREFIX={folder}/checkout", cwd=ROOT)
    call("git", "clone", "-q", ROOT.as_uri(), clone)
    call("make", "install", "package", f"PREFIX={folder}/git", cwd=clone)
    channels = ["--override-channels", "-c", (clone / "build/conda").as_uri(), "-c", "conda-forge"]
    call(os.environ["CONDA"], "create", "-q", "-y", "-p", folder / "conda", *channels, "lochan")
    shutil.rmtree(clone)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("way", ["checkout", "git", "conda"])
def test_it_runs_sql_and_python_pipelines(prefixes, tmp_path, way):
    prefix = prefixes / way
    lakehouse = Lakehouse(tmp_path)
    lakehouse.program = prefix / "bin/lochan"
    lakehouse.env = {"LOCHAN_HOME": str(lakehouse.home), "HOME": str(tmp_path), "PATH": os.defpath}
    lakehouse.run("run", "--spec", lakehouse.project({"times.sql": SQL, "places.py": PYTHON}))
    ((local, python),) = lakehouse.rows("SELECT * FROM places")
    assert local == "2024-07-01 17:30:00" and Path(python).is_relative_to(prefix)
    with Server(lakehouse) as server:  # which loads every library
        libraries = Path(f"/proc/{server.process.pid}/maps").read_text()
    assert f"{prefix}/" in libraries and str(ROOT) not in libraries
    assert ".TH LOCHAN 1" in (prefix / "share/man/man1/lochan.1").read_text()
