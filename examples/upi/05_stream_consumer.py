# Databricks notebook source
# MAGIC %md
# MAGIC # The speed layer
# MAGIC Scores the live feed. Update mode alerts on the payment that tips a window over, and gives
# MAGIC that window again as it grows. With `continuous`, it runs until it is stopped.

# COMMAND ----------

from databricks.sdk.runtime import dbutils, spark
from delta.tables import DeltaTable
from pyspark.sql import DataFrame

from layers import AMOUNT_THRESHOLD, SCHEMA, VOLUMES, fraud_alerts, live_payments

dbutils.widgets.text("kafka_servers", "", "host:port, or empty for files")
dbutils.widgets.dropdown("continuous", "false", ["false", "true"])
kafka_servers = dbutils.widgets.get("kafka_servers")

ALERTS = f"{SCHEMA}.streaming_fraud_alerts"

# COMMAND ----------


def save_alerts(windows: DataFrame, batch_id: int) -> None:
    """A batch may come again after a crash. Merging by sender and window makes that harmless."""
    (
        DeltaTable.forName(windows.sparkSession, ALERTS)
        .alias("old")
        .merge(
            windows.alias("new"),
            "old.sender_upi_id = new.sender_upi_id AND old.window_start = new.window_start",
        )
        .whenMatchedUpdateAll("new.txn_count > old.txn_count")
        .whenNotMatchedInsertAll()
        .execute()
    )


alerts = fraud_alerts(live_payments(VOLUMES, kafka_servers), AMOUNT_THRESHOLD)
spark.createDataFrame([], alerts.schema).write.mode("ignore").saveAsTable(ALERTS)

checkpoint = f"{VOLUMES}/checkpoints/alerts_from_{'kafka' if kafka_servers else 'files'}"
writer = alerts.writeStream.outputMode("update").option("checkpointLocation", checkpoint)
if dbutils.widgets.get("continuous") == "false":
    writer = writer.trigger(availableNow=True)
writer.foreachBatch(save_alerts).start().awaitTermination()
