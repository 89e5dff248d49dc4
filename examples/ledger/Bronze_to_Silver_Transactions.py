# Databricks notebook source
# MAGIC %md
# MAGIC # Silver
# MAGIC Merges the rows that bronze has gained. A later file replaces a transaction of the same id.

# COMMAND ----------

from databricks.sdk.runtime import display, spark
from delta.tables import DeltaTable
from pyspark.sql import functions as F

from cleansing import checked

SILVER = "main.silver.silver_transactions"

spark.sql("CREATE SCHEMA IF NOT EXISTS main.silver")
spark.sql(f"""
    CREATE TABLE IF NOT EXISTS {SILVER} (
      transaction_id STRING NOT NULL, account_id STRING, transaction_date DATE NOT NULL,
      amount DECIMAL(10, 2) NOT NULL, currency STRING, category STRING, merchant STRING,
      status STRING, description STRING, ingested_at TIMESTAMP
    ) COMMENT 'The latest valid row of each transaction'""")

# COMMAND ----------

raw = spark.table("main.bronze.raw_transactions")
# Silver itself says how far it has got, so there is no bookmark to fall out of step with it.
new = raw.where(
    f"_ingested_at > (SELECT coalesce(max(ingested_at), DATE '1970-01-01') FROM {SILVER})"
)
kept = checked(new).where(F.col("removed_because").isNull()).select(spark.table(SILVER).columns)
display(
    DeltaTable.forName(spark, SILVER)
    .alias("old")
    .merge(kept.alias("new"), "old.transaction_id = new.transaction_id")
    .whenMatchedUpdateAll()
    .whenNotMatchedInsertAll()
    .execute()
)

# COMMAND ----------

# MAGIC %md
# MAGIC The rows that are not in silver are found afresh from all of bronze, without looking at
# MAGIC silver, so that the reconciliation is a real check of the MERGE.

# COMMAND ----------

removed = checked(raw).where(F.col("removed_because").isNotNull())
removed.write.mode("overwrite").saveAsTable("main.silver.removed_transactions")
