"""What the examples' tables should hold, worked out in plain Python from their landing files."""

import csv
import json
import math
import re
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

MINUTE = timedelta(minutes=1)


def json_records(folder):
    """Each record, with its file's name under `file`."""
    return [
        json.loads(line, parse_float=Decimal) | {"file": file.stem}
        for file in sorted(folder.iterdir())
        for line in file.read_text().splitlines()
    ]


def csv_records(folder):
    files = sorted(folder.iterdir())
    rows = [row for file in files for row in csv.DictReader(file.read_text().splitlines())]
    return [{name: text or None for name, text in row.items()} for row in rows]


def grouped(rows, *keys):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def mean(amounts):
    return (sum(amounts) / len(amounts)).quantize(Decimal("0.01"), ROUND_HALF_UP)


def assert_rows(lakehouse, table, expected):
    """Compares the columns that the expected rows have, as delta-rs reads them."""
    assert expected, table
    stored = lakehouse.read_table(table)
    wanted, found = (
        Counter(tuple(row[name] for name in expected[0]) for row in rows)
        for rows in (expected, stored)
    )
    assert found == wanted, (table, list(wanted - found)[:3], list(found - wanted)[:3])


def ledger(folder):
    raw = csv_records(folder)
    readable = [row for row in raw if re.fullmatch(r"-?\d+\.\d\d", row["amount"] or "")]
    silver = [
        row
        | {
            "amount": Decimal(row["amount"]),
            "category": row["category"].strip().lower(),
            "transaction_date": date.fromisoformat(row["transaction_date"]),
        }
        for row in {row["transaction_id"]: row for row in readable}.values()
    ]

    def summary(keys, **figures):
        groups = grouped([row for row in silver if row["status"] == "completed"], *keys)
        return [
            dict(zip(keys, key, strict=True))
            | {name: figure([row["amount"] for row in rows]) for name, figure in figures.items()}
            for key, rows in groups.items()
        ]

    paid = [row for row in silver if row["status"] != "failed"]
    alike = grouped(paid, "account_id", "transaction_date", "merchant", "amount").values()
    return {
        "bronze.raw_transactions": raw,
        "silver.silver_transactions": silver,
        "gold.gold_daily_transaction_summary": summary(
            ["transaction_date", "category"],
            transaction_count=len,
            total_amount=sum,
            avg_amount=mean,
        ),
        "gold.gold_account_balance_snapshot": summary(
            ["account_id"],
            total_transactions=len,
            total_debits=lambda amounts: sum(amount for amount in amounts if amount > 0),
            net_total=sum,
        ),
        "gold.gold_merchant_spending": summary(
            ["merchant", "category"], transaction_count=len, total_spend=sum, avg_transaction=mean
        ),
        "gold.look_alike_payments": [
            {"transaction_id": row["transaction_id"], "group_size": len(rows)}
            for rows in alike
            for row in rows
            if len(rows) > 1
        ],
        "gold.reconciliation": 3
        * [{"bronze_rows": len(raw), "removed_rows": len(raw) - len(silver), "missing_amount": 0}],
    }


def customer_history(events):
    versions = []
    for (customer,), changes in grouped(events, "id").items():
        changes.sort(key=lambda change: change["operation_date"])
        times = [datetime.fromisoformat(change["operation_date"]) for change in changes]
        versions += [
            {"id": customer, "__START_AT": start, "__END_AT": end}
            | {name: change[name] for name in ("risk_category", "address")}
            for change, start, end in zip(changes, times, [*times[1:], None], strict=True)
            if change["operation"] != "DELETE"
        ]
    return versions


def kilometres(a, b):
    """From the chord between the two places, which is not how the example does it."""

    def point(latitude, longitude):
        north, east = math.radians(latitude), math.radians(longitude)
        return math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)

    return round(2 * 6371 * math.asin(math.dist(point(*a), point(*b)) / 2))


def score_card_payment(payment, earlier, all_of_customer, places):
    time, in_person = payment["timestamp"], ("card", "atm")
    recent = sum(time - 10 * MINUTE < other["timestamp"] <= time for other in all_of_customer)
    spent = [other["amount"] for other in earlier if other["transaction_type"] != "refund"]
    last = next((other for other in reversed(earlier) if other["channel"] in in_person), None)
    too_far = False
    if last and payment["channel"] in in_person:
        distance = kilometres(places[last["location_city"]], places[payment["location_city"]])
        too_far = distance > 900 * (time - last["timestamp"]) / timedelta(hours=1)
    return {
        "velocity_flag": recent > 4,
        "impossible_travel_flag": too_far,
        "unusual_amount_flag": payment["transaction_type"] != "refund"
        and len(spent) >= 5
        and payment["amount"] > 10 * mean(spent),
    }


def cards(folder, places):
    merchants = {row["merchant_id"]: row for row in json_records(folder / "merchants")}
    events = json_records(folder / "customers")
    history = customer_history(events)
    bronze = [
        {"device_type": None, "delivered_on": date.fromisoformat(row.pop("file"))}
        | row
        | {"amount": Decimal(row["amount"]), "timestamp": datetime.fromisoformat(row["timestamp"])}
        for row in json_records(folder / "transactions")
        if row["transaction_id"]
    ]
    enriched = [
        row
        | {
            "merchant_name": merchants[row["merchant_id"]]["merchant_name"],
            "transaction_hour": row["timestamp"].hour,
            "transaction_day_of_week": row["timestamp"].isoweekday() % 7 + 1,
            "is_high_value": row["amount"] > 5000,
        }
        for row in bronze
        if row["customer_id"]
    ]
    deduped = list({row["transaction_id"]: row for row in enriched}.values())
    scored, alerts, versions = [], [], grouped(history, "id")
    for customer, payments in grouped(deduped, "customer_id").items():
        payments.sort(key=lambda row: (row["timestamp"], row["transaction_id"]))
        for position, payment in enumerate(payments):
            time, then = payment["timestamp"], {"risk_category": None, "address": None}
            for version in versions[customer]:
                if version["__START_AT"] <= time < (version["__END_AT"] or time + MINUTE):
                    then = {name: version[name] for name in then}
            flags = score_card_payment(payment, payments[:position], payments, places)
            scored.append(payment | then | flags)
            if any(flags.values()):
                alerts.append({"transaction_id": payment["transaction_id"]} | flags)
    changes = [{"id": event["id"], "operation": event["operation"]} for event in events]
    return {
        "merchants_bronze": [{"merchant_id": merchant} for merchant in merchants],
        "customers_cdc_bronze": changes,
        "customers_cdc_clean": changes,
        "customers_history": history,
        "customers_current": [
            {"id": row["id"], "address": row["address"]} for row in history if not row["__END_AT"]
        ],
        "transactions_bronze": bronze,
        "transactions_enriched": enriched,
        "transactions_deduped": deduped,
        "transactions_scored": scored,
        "fraud_alerts": alerts,
    }


def upi_payments(records):
    """Each payment once, typed, in order of time."""
    payments = {
        row["transaction_id"]: row
        | {
            "amount": Decimal(row["amount"]),
            "txn_timestamp": datetime.fromisoformat(row["txn_timestamp"]),
        }
        for row in records
    }
    return sorted(payments.values(), key=lambda row: row["txn_timestamp"])


def upi_alerts(payments, threshold=49_000):
    windows = defaultdict(list)
    for payment in payments:
        minute = payment["txn_timestamp"].replace(second=0, microsecond=0)
        for back in range(5):
            windows[payment["sender_upi_id"], minute - back * MINUTE].append(payment)
    alerts = []
    for (sender, start), rows in sorted(windows.items()):
        largest, devices = max(row["amount"] for row in rows), {row["device_id"] for row in rows}
        score = (len(rows) > 3) + (largest > threshold) + (len(devices) > 1)
        if score >= 2:
            figures = {"txn_count": len(rows), "max_amount": largest, "fraud_score": score}
            alerts.append({"sender_upi_id": sender, "window_start": start} | figures)
    return alerts


def upi_cases(alerts):
    cases = []
    for alert in sorted(alerts, key=lambda row: (row["sender_upi_id"], row["window_start"])):
        sender, start = alert["sender_upi_id"], alert["window_start"]
        if not cases or cases[-1]["sender"] != sender or cases[-1]["end"] <= start:
            cases.append({"sender": sender, "start": start, "score": 0})
        cases[-1]["end"] = start + 5 * MINUTE
        cases[-1]["score"] = max(cases[-1]["score"], alert["fraud_score"])
    return cases


def upi_sender_versions(payments):
    versions, current = [], {}
    for payment in payments:
        state = {name: payment[name] for name in ("sender_upi_id", "bank_name", "device_id")}
        old, time = current.get(payment["sender_upi_id"]), payment["txn_timestamp"]
        if old and state.items() <= old.items():
            continue
        if old:
            old.update(effective_end=time, is_current=False)
        versions.append(state | dict(effective_start=time, effective_end=None, is_current=True))
        current[payment["sender_upi_id"]] = versions[-1]
    return versions


def upi(volumes):
    landed = csv_records(volumes / "raw_data/transactions")
    silver = [
        row
        | {
            "txn_date": row["txn_timestamp"].date(),
            "txn_hour": row["txn_timestamp"].hour,
            "is_fraud_candidate": row["amount"] > 49_000,
        }
        for row in upi_payments(landed)
    ]

    def totals(*keys):
        return [
            dict(zip(keys, key, strict=True))
            | {
                "txn_count": len(rows),
                "total_amount": sum(row["amount"] for row in rows if row["status"] == "SUCCESS"),
                "fraud_rate": sum(row["is_fraud_candidate"] for row in rows) / len(rows),
            }
            for key, rows in grouped(silver, *keys).items()
        ]

    return {
        "bronze_transactions": [{"transaction_id": row["transaction_id"]} for row in landed],
        "silver_transactions": silver,
        "silver_dim_sender": upi_sender_versions(silver),
        "gold_merchant_daily": totals("receiver_upi_id", "txn_date"),
        "gold_city_hourly": totals("city", "txn_hour"),
        "batch_fraud_alerts": upi_alerts(silver),
        "streaming_fraud_alerts": upi_alerts(
            upi_payments(json_records(volumes / "streaming_input"))
        ),
    }
