"""Real Spark with Delta, run by .env-spark's Python: a line of JSON in is a statement, and a line
of JSON out has its rows or its error."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

# Spark has its own versions of what else they depend on.
JARS = [jar for name in ("delta", "unity") for jar in Path(sys.prefix).glob(f"delta-jars/{name}*")]
SETTINGS = {
    "spark.master": "local[1]",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraClassPath": ":".join(map(str, JARS)),
    # Every query is small, so compiling it well would only take longer.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}

if __name__ == "__main__":
    spark = SparkSession.builder.config(map=SETTINGS).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for line in sys.stdin:
        try:
            answer = {"rows": spark.sql(json.loads(line)).collect()}
        except Exception as error:
            answer = {"error": str(error)[:2000]}
        print(json.dumps(answer, default=str), flush=True)
