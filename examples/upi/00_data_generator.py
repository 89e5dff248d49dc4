# Databricks notebook source
# MAGIC %md
# MAGIC # History
# MAGIC Lands `rows` synthetic payments, a CSV file a day, and a record of the attacks among them.

# COMMAND ----------

from datetime import timedelta
from pathlib import Path

from databricks.sdk.runtime import dbutils, spark

from layers import SCHEMA, VOLUMES
from simulation import LIVE_FROM, Payment, json_lines, land, simulate

dbutils.widgets.text("rows", "500000")
dbutils.widgets.text("seed", "1")
rows, seed = int(dbutils.widgets.get("rows")), dbutils.widgets.get("seed")
if rows < 100:
    raise ValueError("`rows` must be 100 or more, to leave room for the attacks")

spark.sql(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
for volume in ("raw_data", "streaming_input", "checkpoints"):
    spark.sql(f"CREATE VOLUME IF NOT EXISTS {SCHEMA}.{volume}")

# COMMAND ----------

days = min(30, 1 + rows // 1000)
landed = 0
for day in range(days):
    start = LIVE_FROM - timedelta(days=days - day)
    path = f"{VOLUMES}/raw_data/transactions/{start:%Y-%m-%d}.csv"
    if Path(path).exists():
        continue
    payments, attacks = simulate(seed, start, hours=24, count=(rows + day) // days)
    land(f"{VOLUMES}/raw_data/attacks/{start:%Y-%m-%d}.json", json_lines(attacks))
    land(path, [",".join(map(str, row)) for row in [Payment._fields, *payments]])
    landed += len(payments)
print(f"Landed {landed:,} payments. A day that is already there stays as it is.")
