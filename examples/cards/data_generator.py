# Databricks notebook source
# MAGIC %md
# MAGIC # Synthetic card data
# MAGIC The `first` delivery is merchants, customers and two weeks of payments, `rows` in all.
# MAGIC The `later` one is another day's, with a new column and with events that are days old.

# COMMAND ----------

import json
import random
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from databricks.sdk.runtime import dbutils, spark

from cities import CITIES, City

dbutils.widgets.text("rows", "100000")
dbutils.widgets.text("seed", "1")
dbutils.widgets.dropdown("delivery", "first", ["first", "later"])
rows = int(dbutils.widgets.get("rows"))
delivery = dbutils.widgets.get("delivery")
rng = random.Random(f"{dbutils.widgets.get('seed')} {delivery}")

spark.sql("CREATE CATALOG IF NOT EXISTS fraud_detection")
spark.sql("CREATE SCHEMA IF NOT EXISTS fraud_detection.lakehouse")
spark.sql("CREATE VOLUME IF NOT EXISTS fraud_detection.lakehouse.raw_data")

LANDING = Path("/Volumes/fraud_detection/lakehouse/raw_data")
START = datetime.fromisoformat("2026-01-01T00:00+00:00")
DAYS = 14
CUSTOMERS = range(1, max(20, rows // 100) + 1)
MERCHANTS = range(1, 51)
CATEGORIES = ["grocery", "fuel", "dining", "clothing", "travel", "pharmacy", "electronics"]

Record = dict[str, Any]

# COMMAND ----------


def land(name: str, records: list[Record]) -> None:
    path = LANDING / name
    if path.exists():  # Auto Loader reads a file once, so one that has landed must not change.
        print(f"{name} has already landed, and stays as it is")
        return
    lines = (json.dumps(record, default=datetime.isoformat) + "\n" for record in records)
    dbutils.fs.put(str(path), "".join(lines))


def moment(day: int) -> datetime:
    return START + timedelta(days=day, seconds=rng.randrange(23 * 3600))


def home(customer: int) -> City:
    return CITIES[customer % len(CITIES)]


def merchant(number: int) -> Record:
    return {
        "merchant_id": f"MERCH{number:03}",
        "merchant_name": f"Shop {number}",
        "category": CATEGORIES[number % len(CATEGORIES)],
        "risk_score": rng.randrange(100) / 100,
        "country": rng.choice(CITIES).country,
        "mcc_code": str(5400 + number % len(CATEGORIES)),
    }


def customer_event(customer: int, operation: str, time: datetime) -> Record:
    return {
        "id": f"CUST{customer:04}",
        "firstname": "Customer",
        "lastname": f"No. {customer}",
        "email": f"customer{customer}@example.com",
        "phone": f"+1 202 555 01{customer % 100:02}",
        "address": f"{rng.randrange(1, 400)} Mill Lane, {home(customer).name}",
        "risk_category": rng.choices(["low", "medium", "high"], [7, 2, 1])[0],
        "account_status": "closed" if operation == "DELETE" else "active",
        "operation": operation,
        "operation_date": time,
    }


def customer_changes(operation: str, one_in: int, days: range) -> list[Record]:
    chosen = rng.sample(CUSTOMERS, max(1, len(CUSTOMERS) // one_in))
    return [customer_event(customer, operation, moment(rng.choice(days))) for customer in chosen]


def payment(customer: int, time: datetime, city: City | None = None, **given: Any) -> Record:
    city = city or home(customer)
    return {
        "transaction_id": f"TXN{rng.getrandbits(64):016X}",
        "customer_id": f"CUST{customer:04}",
        "merchant_id": f"MERCH{rng.choice(MERCHANTS):03}",
        "amount": rng.randrange(200, 20_000) / 100,
        "currency": "USD",
        "transaction_type": rng.choices(["purchase", "transfer", "refund"], [17, 2, 1])[0],
        "channel": rng.choice(["card", "online", "mobile"]),
        "timestamp": time,
        "location_country": city.country,
        "location_city": city.name,
        "card_last_four": f"{customer * 37 % 10_000:04}",
        "is_international": city.country != "US",
    } | given


def frauds(day: int) -> list[Record]:
    """A stolen number tried again and again, a cloned card far away, and a huge purchase."""
    tried, cloned, robbed = rng.sample(CUSTOMERS, 3)
    time = moment(day)
    times = [time + timedelta(seconds=40 * step) for step in range(6)]
    return [
        *(payment(tried, at, channel="online", amount=1.0) for at in times),
        payment(cloned, times[0], channel="card"),
        payment(cloned, times[-1], home(cloned + 5), channel="atm", transaction_type="withdrawal"),
        payment(robbed, time, transaction_type="purchase", amount=rng.randrange(3_000, 20_000)),
    ]


def day_of_payments(day: int, count: int) -> list[Record]:
    """Ordinary payments among frauds, a repeated message, and two that lack an id."""
    unusual = [record for _ in range(1 + count // 2000) for record in frauds(day)]
    unusual += [
        unusual[0],
        payment(1, moment(day), transaction_id=None),
        payment(1, moment(day), customer_id=None),
    ]
    usual = [payment(rng.choice(CUSTOMERS), moment(day)) for _ in range(count - len(unusual))]
    return sorted((unusual + usual)[:count], key=lambda record: record["timestamp"])


def payments_file(day: int) -> str:
    return f"transactions/{START + timedelta(days=day):%Y-%m-%d}.json"


# COMMAND ----------

if delivery == "first":
    land("merchants/merchants.json", [merchant(number) for number in MERCHANTS])
    land("customers/1_opened.json", [customer_event(c, "APPEND", START) for c in CUSTOMERS])
    moved = customer_changes("UPDATE", one_in=3, days=range(1, DAYS - 1))
    closed = customer_changes("DELETE", one_in=50, days=range(DAYS - 1, DAYS))
    land("customers/2_changed.json", moved + closed)
    for day in range(DAYS):
        land(payments_file(day), day_of_payments(day, (rows + day) // DAYS))
else:
    stale = [payment(rng.choice(CUSTOMERS), moment(DAYS - 5)) for _ in range(5 + rows // 5000)]
    payments = day_of_payments(DAYS, rows // DAYS) + stale
    devices = {"card": "terminal", "atm": "terminal", "mobile": "phone", "online": "browser"}
    land(payments_file(DAYS), [p | {"device_type": devices[p["channel"]]} for p in payments])
    land("customers/3_stale.json", customer_changes("UPDATE", one_in=20, days=range(1, 5)))
