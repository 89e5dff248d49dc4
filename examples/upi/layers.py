"""What each table holds. The notebooks and the declared pipeline both call these functions."""

from decimal import Decimal

from databricks.sdk.runtime import spark
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

# For the notebooks; the pipeline has its own in spark-pipeline.yml.
SCHEMA = "main.lambda_upi"
VOLUMES = "/Volumes/main/lambda_upi"
AMOUNT_THRESHOLD = Decimal(49_000)

TOPIC = "upi_payments"
PAYMENT = """
    transaction_id STRING, txn_timestamp TIMESTAMP, sender_upi_id STRING, receiver_upi_id STRING,
    amount DECIMAL(12, 2), txn_type STRING, bank_name STRING, device_id STRING, status STRING,
    city STRING"""
VALID = {
    "has_id": "transaction_id IS NOT NULL",
    "has_sender": "sender_upi_id IS NOT NULL",
    "has_time": "txn_timestamp IS NOT NULL",
    "positive_amount": "amount > 0",
}
IS_VALID = " AND ".join(VALID.values())


def landed_payments(volumes: str, **options: str) -> DataFrame:
    """The CSV files that are new, with where and when each row came in."""
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "csv")
        .option("cloudFiles.schemaHints", PAYMENT)
        .option("header", "true")
        .options(**options)
        .load(f"{volumes}/raw_data/transactions")
        .withColumns(
            {
                "_ingested_at": F.current_timestamp(),
                "_source_file": F.col("_metadata.file_path"),
                "_batch_id": F.date_format(F.current_timestamp(), "yyyyMMddHHmmssSSS"),
            }
        )
    )


def live_payments(volumes: str, kafka_servers: str) -> DataFrame:
    """The live feed. A message that is sent twice counts once."""
    if kafka_servers:
        payments = (
            spark.readStream.format("kafka")
            .option("kafka.bootstrap.servers", kafka_servers)
            .option("subscribe", TOPIC)
            .option("startingOffsets", "earliest")
            .load()
            .select(F.from_json(F.col("value").cast("string"), PAYMENT).alias("payment"))
            .select("payment.*")
        )
    else:
        files = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
        payments = files.schema(PAYMENT).load(f"{volumes}/streaming_input")
    return (
        payments.where(IS_VALID)
        .withWatermark("txn_timestamp", "10 minutes")
        .dropDuplicates(["transaction_id", "txn_timestamp"])
    )


def cleansed(bronze: DataFrame, amount_threshold: Decimal) -> DataFrame:
    """Each payment as it first arrived, tidied. A valid copy goes before one that is not."""
    copies = Window.partitionBy("transaction_id").orderBy(F.expr(IS_VALID).desc(), "_ingested_at")
    return (
        bronze.withColumn("copy", F.row_number().over(copies))
        .where("copy = 1")
        .drop("copy", "_rescued_data", "_ingested_at", "_source_file", "_batch_id")
        .withColumns(
            {
                "status": F.upper(F.trim("status")),
                "city": F.initcap(F.trim("city")),
                "txn_date": F.to_date("txn_timestamp"),
                "txn_hour": F.hour("txn_timestamp"),
                "is_fraud_candidate": F.col("amount") > amount_threshold,
            }
        )
    )


def sender_versions(silver: DataFrame) -> DataFrame:
    """SCD type 2: a row for each stretch of time in which a sender kept one bank and device."""
    in_order = Window.partitionBy("sender_upi_id").orderBy("txn_timestamp", "transaction_id")
    tracked = F.struct("bank_name", "device_id")
    return (
        silver.withColumn("changed", ~tracked.eqNullSafe(F.lag(tracked).over(in_order)))
        .where("changed")
        .select(
            "sender_upi_id",
            "bank_name",
            "device_id",
            F.col("txn_timestamp").alias("effective_start"),
            F.lead("txn_timestamp").over(in_order).alias("effective_end"),
        )
        .withColumn("is_current", F.col("effective_end").isNull())
        .where("is_current OR effective_start < effective_end")  # two changes in one instant
    )


def totals(silver: DataFrame, *keys: str) -> DataFrame:
    """The figures of both gold tables. Only a payment that succeeded adds to the amount."""
    succeeded = F.col("status") == "SUCCESS"
    counted = silver.groupBy(*keys).agg(
        F.count("*").alias("txn_count"),
        F.count_if(succeeded).alias("success_count"),
        F.count_if("is_fraud_candidate").alias("fraud_count"),
        F.sum(F.when(succeeded, F.col("amount")).otherwise(0)).alias("total_amount"),
    )
    return counted.withColumns(
        {
            "success_rate": F.col("success_count") / F.col("txn_count"),
            "fraud_rate": F.col("fraud_count") / F.col("txn_count"),
        }
    )


def fraud_alerts(payments: DataFrame, amount_threshold: Decimal) -> DataFrame:
    """The five-minute windows in which a sender raises two signals or all three."""
    signals = {
        "velocity_flag": F.col("txn_count") > 3,
        "amount_spike_flag": F.col("max_amount") > amount_threshold,
        "new_device_flag": F.col("unique_devices") > 1,
    }
    return (
        payments.groupBy("sender_upi_id", F.window("txn_timestamp", "5 minutes", "1 minute"))
        .agg(
            F.count("*").alias("txn_count"),
            F.max("amount").alias("max_amount"),
            F.approx_count_distinct("device_id").alias("unique_devices"),
        )
        .withColumns({"window_start": F.col("window.start"), "window_end": F.col("window.end")})
        .drop("window")
        .withColumns({name: raised.cast("int") for name, raised in signals.items()})
        .withColumn("fraud_score", F.expr(" + ".join(signals)))
        .where("fraud_score >= 2")
    )


def planted_attacks(volumes: str) -> DataFrame:
    """What the generator and the producer say they did. No rule may read this."""
    return spark.read.schema(
        "kind STRING, planted_score INT, sender_upi_id STRING, "
        "started_at TIMESTAMP, ended_at TIMESTAMP"
    ).json(f"{volumes}/raw_data/attacks")
