"""Bronze: the three feeds, as they landed."""

from databricks.sdk.runtime import spark
from pyspark import pipelines as dp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

LANDING = spark.conf.get("landing")


def new_files(feed: str, hints: str) -> DataFrame:
    """Each JSON file of a feed, once. A column that first appears in a later file is added."""
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "json")
        .option("cloudFiles.inferColumnTypes", "true")
        .option("cloudFiles.schemaEvolutionMode", "addNewColumns")
        .option("cloudFiles.schemaHints", hints)
        .load(f"{LANDING}/{feed}")
    )


@dp.table(comment="Card payments as they landed")
@dp.expect_or_drop("valid_transaction_id", "transaction_id IS NOT NULL")
@dp.expect_all({"valid_amount": "amount > 0", "valid_timestamp": "timestamp IS NOT NULL"})
def transactions_bronze() -> DataFrame:
    # Left to inference, money would be a DOUBLE.
    payments = new_files("transactions", "amount DECIMAL(12, 2), timestamp TIMESTAMP")
    # The date in a file's name survives copying, so it comes before the file's own time.
    named = F.regexp_extract("_metadata.file_name", r"\d{4}-\d\d-\d\d", 0).try_cast("date")
    written = F.to_date("_metadata.file_modification_time")
    return payments.withColumn("delivered_on", F.coalesce(named, written))


@dp.table(comment="The change feed of the customer database")
def customers_cdc_bronze() -> DataFrame:
    return new_files("customers", "operation_date TIMESTAMP")


@dp.materialized_view(comment="The merchant list")
@dp.expect_or_drop("valid_merchant_id", "merchant_id IS NOT NULL")
@dp.expect("valid_risk_score", "risk_score BETWEEN 0 AND 1")
def merchants_bronze() -> DataFrame:
    return spark.read.json(f"{LANDING}/merchants")
