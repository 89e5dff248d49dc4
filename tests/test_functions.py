"""The function reference, and VARIANT values on their way to and from other programs."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import pyarrow.parquet
from conftest import Lakehouse
from pyspark.sql import functions as F
from pyspark.sql.types import VariantVal

ROOT = Path(__file__).resolve().parent.parent
DOCUMENT = '{"amount":12.5,"card":{"pan":"4111"},"tags":["a",null,true]}'


def test_the_reference_is_up_to_date(lakehouse: Lakehouse) -> None:
    script = [sys.executable, ROOT / "tools/function_reference.py", lakehouse.program]
    assert subprocess.check_output(script, text=True) == (
        (ROOT / "docs/function-reference.md").read_text()
    ), "run tools/function_reference.py build/lochan > docs/function-reference.md"


def test_variants_go_to_pyspark_and_back(spark: Any) -> None:
    frame = spark.createDataFrame([(VariantVal.parseJson(DOCUMENT),), (None,)], "v variant")
    rows = frame.select("v", F.array("v"), F.expr("v:card.pan::STRING")).collect()
    assert [rows[0][0].toJson(), rows[0][1][0].toJson(), rows[0][2]] == [DOCUMENT, DOCUMENT, "4111"]
    assert tuple(rows[1]) == (None, [None], None)


def test_variants_are_stored_in_sparks_encoding(lakehouse: Lakehouse) -> None:
    lakehouse.sql(f"CREATE TABLE t AS SELECT parse_json('{DOCUMENT}') AS v")
    (file,) = lakehouse.table_path("t").glob("*.parquet")
    (stored,) = pyarrow.parquet.read_table(file)["v"].to_pylist()
    assert VariantVal(stored["value"], stored["metadata"]).toJson() == DOCUMENT
    log = (lakehouse.table_path("t") / "_delta_log" / f"{0:020}.json").read_text()
    assert '"readerFeatures":["variantType"]' in log
