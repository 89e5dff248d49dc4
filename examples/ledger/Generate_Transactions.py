# Databricks notebook source
# MAGIC %md
# MAGIC # A messy export
# MAGIC The `first` delivery is a CSV of `rows` synthetic rows over 90 days. The `later` one settles
# MAGIC the pending payments, supplies some missing amounts, and adds another day.

# COMMAND ----------

import csv
import io
import random
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from databricks.sdk.runtime import dbutils, spark

dbutils.widgets.text("rows", "50000")
dbutils.widgets.text("seed", "1")
dbutils.widgets.dropdown("delivery", "first", ["first", "later"])
rows = int(dbutils.widgets.get("rows"))
rng = random.Random(dbutils.widgets.get("seed"))
if rows < 20:
    raise ValueError("`rows` must be 20 or more")

spark.sql("CREATE SCHEMA IF NOT EXISTS main.bronze")
spark.sql("CREATE VOLUME IF NOT EXISTS main.bronze.files")

LANDING = Path("/Volumes/main/bronze/files/raw_transactions")
DAYS = 90
MERCHANTS = [  # with the category, and the most that is spent there in dollars
    ("Corner Pantry", "groceries", 120),
    ("Oats, Beans & Co", "groceries", 250),
    ("Noodle Yard", "dining", 90),
    ("City Trams", "transport", 40),
    ("Northern Grid", "utilities", 200),
    ("Circuit Shed", "electronics", 900),
    ("Lantern Cinema", "entertainment", 60),
    ("Harbour Lettings", "rent", 1800),
]

Row = dict[str, str]

# COMMAND ----------


def dollars(most: int) -> Decimal:
    return Decimal(rng.randrange(100, 100 * most)).scaleb(-2)


def transaction(number: int, day: int) -> Row:
    merchant, category, most = rng.choice(MERCHANTS)
    refund = rng.random() < 0.03
    return {
        "transaction_id": f"TXN{number:03}",
        "account_id": f"ACC{100 + rng.randrange(4 + rows // 250)}",
        "transaction_date": str(date(2026, 1, 1) + timedelta(days=day)),
        "amount": str(-dollars(most) if refund else dollars(most)),
        "currency": "USD",
        "category": rng.choice([category, category.title(), category.upper(), f"  {category} "]),
        "merchant": merchant,
        "status": rng.choices(["completed", "pending", "failed"], [90, 7, 3])[0],
        "description": "Refund" if refund else "Card payment",
    }


def export() -> list[Row]:
    """Starts with a payment that was made twice, under two ids."""
    first = transaction(1, day=0) | {"status": "completed"}
    lines = [first, first | {"transaction_id": "TXN002"}]
    for number in range(3, rows + 1):
        row = transaction(number, day=(number - 1) * DAYS // rows)
        look_alike = lines[-1] | {"transaction_id": row["transaction_id"]}
        faulty = [lines[-1], row | {"amount": ""}, row | {"amount": "n/a"}, look_alike]
        lines += rng.choices([row, *faulty], [965, 15, 15, 2, 3])
    return lines


def corrections(lines: list[Row]) -> list[Row]:
    by_id = {row["transaction_id"]: row for row in lines}.values()
    settled = [row | {"status": "completed"} for row in by_id if row["status"] == "pending"]
    blank = [row for row in by_id if not row["amount"] and row["status"] != "pending"]
    return settled + [row | {"amount": str(dollars(100))} for row in blank[::2]]


def land(name: str, lines: list[Row]) -> None:
    path = LANDING / name
    if path.exists():  # A file is loaded once, so one that has landed must not change.
        print(f"{name} has already landed, and stays as it is")
        return
    text = io.StringIO()
    writer = csv.DictWriter(text, list(lines[0]))
    writer.writeheader()
    writer.writerows(lines)
    dbutils.fs.put(str(path), text.getvalue())


# COMMAND ----------

if dbutils.widgets.get("delivery") == "first":
    land("financial_transactions.csv", export())
else:
    corrected = corrections(export())
    new_day = [transaction(rows + 1 + n, day=DAYS) for n in range(1 + rows // DAYS)]
    land("financial_transactions_later.csv", corrected + new_day)
