-- Databricks notebook source
-- MAGIC %md
-- MAGIC # Bronze
-- MAGIC Loads each file once. Every field stays text, so nothing is lost or rounded on the way in.

-- COMMAND ----------

CREATE TABLE IF NOT EXISTS main.bronze.raw_transactions (
  transaction_id STRING, account_id STRING, transaction_date STRING, amount STRING, currency STRING,
  category STRING, merchant STRING, status STRING, description STRING,
  _source_file STRING, _file_time TIMESTAMP, _ingested_at TIMESTAMP
) COMMENT 'The exports as they landed';

-- COMMAND ----------

COPY INTO main.bronze.raw_transactions
FROM (
  SELECT *, _metadata.file_name AS _source_file, _metadata.file_modification_time AS _file_time,
    current_timestamp() AS _ingested_at
  FROM '/Volumes/main/bronze/files/raw_transactions'
)
FILEFORMAT = CSV
FORMAT_OPTIONS ('header' = 'true');
