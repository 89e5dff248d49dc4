# Databricks notebook source
# MAGIC %md
# MAGIC # Bronze
# MAGIC Appends the files that the checkpoint has not seen, with three audit columns.

# COMMAND ----------

from layers import SCHEMA, VOLUMES, landed_payments

checkpoint = f"{VOLUMES}/checkpoints/bronze"
(
    landed_payments(VOLUMES, **{"cloudFiles.schemaLocation": checkpoint})
    .writeStream.option("checkpointLocation", checkpoint)
    .option("mergeSchema", "true")
    .trigger(availableNow=True)
    .toTable(f"{SCHEMA}.bronze_transactions")
    .awaitTermination()
)
