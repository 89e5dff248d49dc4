# Databricks notebook source
# MAGIC %md
# MAGIC # Masks
# MAGIC Only the owner and the group `fraud_investigators` see senders and devices. Others see
# MAGIC pseudonyms, so they can still count and group, and get the same cases. A plain hash of an id
# MAGIC could be guessed back, so the pseudonym also takes a secret.

# COMMAND ----------

from databricks.sdk.runtime import spark

from layers import SCHEMA

# Nobody is to be granted this schema. A function reads it with its owner's rights.
spark.sql(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}_private")
spark.sql(f"CREATE TABLE IF NOT EXISTS {SCHEMA}_private.mask_key AS SELECT uuid() AS secret")
# Jobs run as `owner`, and must see true values. On Databricks, name the job's principal instead.
spark.sql(f"""
    CREATE OR REPLACE FUNCTION {SCHEMA}.pseudonym(id STRING) RETURNS STRING
    RETURN CASE
      WHEN current_user() = 'owner' OR is_account_group_member('fraud_investigators') THEN id
      ELSE '***' || left(sha2((SELECT max(secret) FROM {SCHEMA}_private.mask_key) || id, 256), 12)
    END""")

# COMMAND ----------

personal = spark.sql("""
    SELECT table_schema, table_name, table_type, column_name
    FROM main.information_schema.columns
    JOIN main.information_schema.tables USING (table_schema, table_name)
    WHERE table_schema IN ('lambda_upi', 'lambda_upi_declared') AND table_type <> 'VIEW'
      AND column_name IN ('sender_upi_id', 'device_id')""")
kinds = {"STREAMING_TABLE": "STREAMING TABLE", "MATERIALIZED_VIEW": "MATERIALIZED VIEW"}
for schema, table, kind, column in personal.collect():
    spark.sql(f"""
        ALTER {kinds.get(kind, "TABLE")} main.{schema}.`{table}`
        ALTER COLUMN {column} SET MASK {SCHEMA}.pseudonym""")
