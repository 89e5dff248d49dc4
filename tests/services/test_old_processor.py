"""The program and its libraries on a processor without AVX2, as QEMU plays one."""

import gzip
import json
import platform
import shutil

import pytest
from conftest import LOCHAN, Lakehouse

PIPELINE = """
CREATE STREAMING TABLE payments AS SELECT * FROM STREAM read_files('${landing}/json');
CREATE STREAMING TABLE shops AS SELECT * FROM STREAM read_files('${landing}/csv');
CREATE STREAMING TABLE latest;
CREATE FLOW changes AS AUTO CDC INTO latest FROM STREAM(payments) KEYS (id) SEQUENCE BY n;
CREATE MATERIALIZED VIEW totals AS
SELECT name, count(*) AS payments, sum(n) AS total, max(sha2(id, 256)) AS digest
FROM latest JOIN shops USING (shop) WHERE id RLIKE '^payment-[0-9]+$' GROUP BY name;
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is of x86-64")
def test_a_pipeline_runs_without_avx2(lakehouse: Lakehouse) -> None:
    qemu = shutil.which("qemu-x86_64")
    assert qemu, "install qemu-user"
    emulated = lakehouse.write("old", f'#!/bin/sh\nexec {qemu} -cpu Nehalem "{LOCHAN}" "$@"\n')
    emulated.chmod(0o755)
    lakehouse.write("landing/csv/a.csv", 'shop,name\n0,"Rao, ""A"""\n1,Café\n')
    spec = lakehouse.project(PIPELINE)
    lakehouse.program = emulated
    for first, name, pack in [(0, "a.json", bytes), (5000, "b.json.gz", gzip.compress)]:
        numbers = range(first, first + 5000)
        rows = ({"id": f"payment-{n % 6000:09}", "n": n, "shop": n % 2} for n in numbers)
        lakehouse.write(f"landing/json/{name}", pack("\n".join(map(json.dumps, rows)).encode()))
        lakehouse.run("run", "--spec", spec)
    lakehouse.program = LOCHAN
    assert lakehouse.rows("SELECT name, payments, total FROM totals ORDER BY 1") == [
        ("Café", 3000, sum(range(4001, 10_000, 2))),
        ('Rao, "A"', 3000, sum(range(4000, 10_000, 2))),
    ]
    lakehouse.run("verify", "--spec", spec)
