# Databricks notebook source
# MAGIC %md
# MAGIC # The live feed
# MAGIC Sends payments a simulated minute at a time, from where it last stopped until the feed is
# MAGIC `minutes` long. `pause` is the seconds between two minutes, so 60 is real time.

# COMMAND ----------

import functools
import time
from datetime import timedelta
from pathlib import Path

from databricks.sdk.runtime import dbutils, spark

from layers import TOPIC, VOLUMES
from simulation import LIVE_FROM, Attack, Payment, json_lines, land, put, simulate

dbutils.widgets.text("minutes", "120")
dbutils.widgets.text("pause", "0")
dbutils.widgets.text("seed", "1")
dbutils.widgets.text("kafka_servers", "", "host:port, or empty for files")
minutes, pause = int(dbutils.widgets.get("minutes")), float(dbutils.widgets.get("pause"))
seed, kafka_servers = dbutils.widgets.get("seed"), dbutils.widgets.get("kafka_servers")

# COMMAND ----------


@functools.lru_cache(maxsize=1)
def traffic(hour: int) -> tuple[list[Payment], list[Attack]]:
    return simulate(seed, LIVE_FROM + timedelta(hours=hour), hours=1, count=1500)


def send_to_kafka(payments: list[Payment]) -> None:
    # The key keeps a sender's payments in one partition, and so in order.
    messages = zip([p.sender_upi_id for p in payments], json_lines(payments), strict=True)
    (
        spark.createDataFrame(list(messages), "key STRING, value STRING")
        .write.format("kafka")
        .option("kafka.bootstrap.servers", kafka_servers)
        .option("topic", TOPIC)
        .save()
    )


def send(minute: int) -> None:
    payments, attacks = traffic(minute // 60)
    due = [p for p in payments if p.txn_timestamp.minute == minute % 60]
    ended = [a for a in attacks if a.ended_at.minute == minute % 60]
    if kafka_servers:
        send_to_kafka(due)
    else:
        land(f"{VOLUMES}/streaming_input/{minute:06}.json", json_lines(due))
    land(f"{VOLUMES}/raw_data/attacks/live-{minute:06}.json", json_lines(ended))


# COMMAND ----------

progress = Path(f"{VOLUMES}/checkpoints/sent_to_{'kafka' if kafka_servers else 'files'}")
sent = int(progress.read_text()) if progress.exists() else 0
for minute in range(sent, minutes):
    send(minute)
    put(str(progress), str(minute + 1))
    time.sleep(pause)
print(f"The feed is {max(sent, minutes)} minutes long. Raise `minutes` to go on.")
