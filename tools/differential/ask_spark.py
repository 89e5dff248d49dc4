"""Answers questions with real Spark: one JSON object a line on stdin, and the same on stdout.

A question has `settings`, a list of `queries`, and maybe `together`, a query that has the last
column of each of them. That is far cheaper, so it is tried first.
"""

import json
import logging
import re
import sys
from typing import Any

SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


def answer(spark: Any, sql: str) -> dict[str, Any]:
    try:
        frame = spark.sql(sql)
        java = frame._jdf  # its rows come as one text, where pyspark would open a socket for them
        fields = list(java.schema().fields())
        names = [f"c{n}" for n in range(len(fields))]
        texts = ", ".join(f"CAST({name} AS STRING)" for name in names)
        rows = frame.toDF(*names).selectExpr(f"to_json(array({texts}))")._jdf.collectAsList()
        return {
            "columns": [[field.name(), field.dataType().catalogString()] for field in fields],
            "rows": [row for (row,) in json.loads(rows.toString())],
        }
    except Exception as error:
        classes = re.findall(r"\[([A-Z_0-9]{6,})[A-Z_.0-9]*\]", text := str(error))
        return {"error": classes[0] if classes else "", "message": text[:200]}


def answer_all(spark: Any, question: dict[str, Any]) -> list[dict[str, Any]]:
    for setting in question["settings"]:
        spark.sql(setting)
    whole = answer(spark, question["together"]) if "together" in question else {"error": ""}
    if "error" in whole:
        return [answer(spark, sql) for sql in question["queries"]]
    return [
        {
            "columns": [whole["columns"][0], whole["columns"][n]],
            "rows": [[row[0], row[n]] for row in whole["rows"]],
        }
        for n in range(1, len(whole["columns"]))
    ]


def main() -> None:
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.master("local[1]").config(map=dict(SETTINGS)).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    logging.disable()
    for line in sys.stdin:
        print(json.dumps(answer_all(spark, json.loads(line))), flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
