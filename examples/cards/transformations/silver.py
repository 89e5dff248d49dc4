"""Silver: payments with their merchants, each payment once."""

from databricks.sdk.runtime import spark
from pyspark import pipelines as dp
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F


@dp.table(comment="Payments with their merchant and time of day")
@dp.expect_or_drop("valid_customer", "customer_id IS NOT NULL")
@dp.expect_or_drop("valid_merchant", "merchant_id IS NOT NULL")
@dp.expect("valid_amount_range", "amount BETWEEN 0.01 AND 100000")
# A late payment is still money that moved, so it is counted and kept.
@dp.expect("not_late", "datediff(delivered_on, timestamp) <= 1")
def transactions_enriched() -> DataFrame:
    merchants = spark.read.table("merchants_bronze").select(
        "merchant_id", "merchant_name", "category", "risk_score"
    )
    # The payment's columns are not listed, so that a new one flows on to silver and gold.
    return (
        spark.readStream.table("transactions_bronze")
        .drop("_rescued_data")
        .join(merchants, "merchant_id", "left")
        .withColumns(
            {
                "transaction_hour": F.hour("timestamp"),
                "transaction_day_of_week": F.dayofweek("timestamp"),
                "is_high_value": F.col("amount") > 5000,
                "is_international": F.col("location_country") != "US",
            }
        )
    )


@dp.materialized_view(comment="The latest record of each payment")
def transactions_deduped() -> DataFrame:
    latest_first = Window.partitionBy("transaction_id").orderBy(F.desc("timestamp"))
    return (
        spark.read.table("transactions_enriched")
        .withColumn("row_num", F.row_number().over(latest_first))
        .where("row_num = 1")
        .drop("row_num")
    )
