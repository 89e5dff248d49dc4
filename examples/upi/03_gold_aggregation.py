# Databricks notebook source
# MAGIC %md
# MAGIC # Gold
# MAGIC Totals by merchant and day and by city and hour, and the fraud rule over all of history.

# COMMAND ----------

from databricks.sdk.runtime import spark

from layers import AMOUNT_THRESHOLD, SCHEMA, fraud_alerts, totals

silver = spark.table(f"{SCHEMA}.silver_transactions")
tables = {
    "gold_merchant_daily": totals(silver, "receiver_upi_id", "txn_date"),
    "gold_city_hourly": totals(silver, "city", "txn_hour"),
    "batch_fraud_alerts": fraud_alerts(silver, AMOUNT_THRESHOLD),
}
for name, table in tables.items():
    table.write.mode("overwrite").saveAsTable(f"{SCHEMA}.{name}")
