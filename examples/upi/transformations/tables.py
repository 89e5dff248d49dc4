"""The same tables, declared: checkpoints, MERGEs and run order are left to the engine."""

from decimal import Decimal

from databricks.sdk.runtime import spark
from pyspark import pipelines as dp
from pyspark.sql import DataFrame

import layers

VOLUMES = spark.conf.get("volumes")
AMOUNT_THRESHOLD = Decimal(spark.conf.get("amount_threshold"))


@dp.table(comment="Payments as they landed, with audit columns")
def bronze_transactions() -> DataFrame:
    return layers.landed_payments(VOLUMES)


@dp.materialized_view(comment="Each valid payment once", cluster_by=["txn_date", "sender_upi_id"])
@dp.expect_all_or_drop(layers.VALID)
def silver_transactions() -> DataFrame:
    return layers.cleansed(spark.read.table("bronze_transactions"), AMOUNT_THRESHOLD)


@dp.materialized_view(comment="Every bank and device that a sender has had, and when")
def silver_dim_sender() -> DataFrame:
    return layers.sender_versions(spark.read.table("silver_transactions"))


@dp.materialized_view(comment="Totals by merchant and day")
def gold_merchant_daily() -> DataFrame:
    return layers.totals(spark.read.table("silver_transactions"), "receiver_upi_id", "txn_date")


@dp.materialized_view(comment="Totals by city and hour of the day")
def gold_city_hourly() -> DataFrame:
    return layers.totals(spark.read.table("silver_transactions"), "city", "txn_hour")


@dp.materialized_view(comment="The fraud rule over all of history")
def batch_fraud_alerts() -> DataFrame:
    return layers.fraud_alerts(spark.read.table("silver_transactions"), AMOUNT_THRESHOLD)


@dp.table(comment="The fraud rule over the live feed; a window comes once the watermark passes it")
def streaming_fraud_alerts() -> DataFrame:
    payments = layers.live_payments(VOLUMES, spark.conf.get("kafka_servers"))
    return layers.fraud_alerts(payments, AMOUNT_THRESHOLD)


@dp.materialized_view(comment="The attacks in the synthetic data")
def planted_attacks() -> DataFrame:
    return layers.planted_attacks(VOLUMES)
