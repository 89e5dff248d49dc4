# Databricks notebook source
# MAGIC %md
# MAGIC # Silver
# MAGIC Adds the valid payments that are new in bronze. A repeat, even days later, changes nothing.

# COMMAND ----------

from databricks.sdk.runtime import spark
from delta.tables import DeltaTable
from pyspark.sql import DataFrame

from layers import AMOUNT_THRESHOLD, IS_VALID, SCHEMA, VOLUMES, cleansed, sender_versions

BRONZE = f"{SCHEMA}.bronze_transactions"
SILVER = f"{SCHEMA}.silver_transactions"
SENDERS = f"{SCHEMA}.silver_dim_sender"


def add_payments(bronze: DataFrame, batch_id: int) -> None:
    payments = cleansed(bronze, AMOUNT_THRESHOLD).where(IS_VALID)
    (
        DeltaTable.forName(bronze.sparkSession, SILVER)
        .alias("old")
        .merge(payments.alias("new"), "old.transaction_id = new.transaction_id")
        .withSchemaEvolution()
        .whenNotMatchedInsertAll()
        .execute()
    )


cleansed(spark.table(BRONZE), AMOUNT_THRESHOLD).limit(0).write.mode("ignore").saveAsTable(SILVER)
(
    spark.readStream.table(BRONZE)
    .writeStream.foreachBatch(add_payments)
    .option("checkpointLocation", f"{VOLUMES}/checkpoints/silver")
    .trigger(availableNow=True)
    .start()
    .awaitTermination()
)

# COMMAND ----------

# MAGIC %md
# MAGIC ## The sender dimension
# MAGIC A MERGE does one thing with each source row. Matched on the sender alone, a change would
# MAGIC close the old version and never insert the new one. So the source has a row for each
# MAGIC *version*, which also copes with several changes in one load, and with late payments.

# COMMAND ----------

versions = sender_versions(spark.table(SILVER))
versions.limit(0).write.mode("ignore").saveAsTable(SENDERS)
(
    DeltaTable.forName(spark, SENDERS)
    .alias("old")
    .merge(
        versions.alias("new"),
        """old.sender_upi_id = new.sender_upi_id AND old.effective_start = new.effective_start
        AND old.bank_name <=> new.bank_name AND old.device_id <=> new.device_id""",
    )
    .whenMatchedUpdateAll("NOT (old.effective_end <=> new.effective_end)")
    .whenNotMatchedInsertAll()
    .whenNotMatchedBySourceDelete()  # a late payment showed that the version began earlier
    .execute()
)

# COMMAND ----------

spark.sql(f"OPTIMIZE {SILVER} ZORDER BY (txn_date, sender_upi_id)")
