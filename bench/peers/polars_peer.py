"""Build a workload's tables from scratch with hand-written Polars, as its user would.

usage: polars_peer.py WORKLOAD LANDING OUT [--delta]

Frames stay in memory between tables. Output is as in sql_peer.py.
"""

import argparse
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import polars as pl
from polars import col
from sql_peer import CUSTOMER, SOURCES

TYPES: dict[str, type[pl.DataType] | pl.DataType] = {
    "STRING": pl.String,
    "DOUBLE": pl.Float64,
    "BOOLEAN": pl.Boolean,
    "DATE": pl.Date,
    "TIMESTAMP": pl.Datetime("us"),
}
Tables = Iterator[tuple[str, pl.DataFrame]]


def scan(workload: str, landing: Path, name: str) -> pl.LazyFrame:
    kind, columns = SOURCES[workload][name]
    schema = {
        key: TYPES[type_] for key, type_ in (c.replace("`", "").split() for c in columns.split(","))
    }
    return (pl.scan_ndjson if kind == "json" else pl.scan_csv)(landing / name / "*", schema=schema)


def first_per_key(
    frame: pl.DataFrame, key: str, order: list[str], descending: bool = False
) -> pl.DataFrame:
    repeated = frame[key].is_duplicated()
    winners = frame.filter(repeated).sort(order, descending=descending).unique(key, keep="first")
    return pl.concat([frame.filter(~repeated), winners])


def cards(landing: Path) -> Tables:
    bronze = scan("cards", landing, "transactions").drop_nulls("transaction_id").collect()
    changes = scan("cards", landing, "customers").collect()
    merchants = scan("cards", landing, "merchants").drop_nulls("merchant_id").collect()
    yield from {
        "transactions_bronze": bronze,
        "customers_cdc_bronze": changes,
        "merchants_bronze": merchants,
    }.items()
    at = col("timestamp").str.to_datetime("%Y-%m-%dT%H:%M:%SZ")
    enriched = (
        bronze.lazy()
        .drop_nulls(["customer_id", "merchant_id"])
        .join(merchants.lazy().drop("country", "mcc_code"), on="merchant_id", how="left")
        .with_columns(
            is_international=col("location_country") != "US",
            transaction_hour=at.dt.hour().cast(pl.Int32),
            transaction_day_of_week=(at.dt.weekday() % 7 + 1).cast(pl.Int32),
            is_high_value=col("amount") > 5000,
        )
        .collect()
    )
    yield "transactions_enriched", enriched
    yield (
        "transactions_deduped",
        first_per_key(enriched, "transaction_id", ["timestamp", "amount"], descending=True),
    )
    clean = changes.filter(
        col("id").is_not_null(), col("operation").is_in(["APPEND", "UPDATE", "DELETE"])
    )
    yield "customers_cdc_clean", clean
    versions = clean.sort("operation_date").with_columns(
        __START_AT="operation_date", __END_AT=col("operation_date").shift(-1).over("id")
    )
    versions = versions.filter(col("operation") != "DELETE")
    yield (
        "customers_current",
        versions.filter(col("__END_AT").is_null()).select(CUSTOMER.split(", ")),
    )
    yield "customers_history", versions.drop("operation", "operation_date")


def upi(landing: Path) -> Tables:
    bronze = scan("upi", landing, "transactions").collect()
    yield "bronze_transactions", bronze
    silver = first_per_key(bronze, "transaction_id", ["txn_timestamp", "amount"]).filter(
        col("amount") > 0
    )
    silver = silver.with_columns(
        txn_date=col("txn_timestamp").dt.date(),
        txn_hour=col("txn_timestamp").dt.hour().cast(pl.Int32),
        is_fraud_candidate=col("amount") > 49000,
    )
    yield "silver_transactions", silver
    totals = {"txn_count": pl.len().cast(pl.Int64), "volume": col("amount").sum()}
    rates = {
        "success_rate": (col("status") == "SUCCESS").mean(),
        "fraud_rate": col("is_fraud_candidate").mean(),
    }
    yield (
        "gold_merchant_daily",
        silver.lazy().group_by("receiver_upi_id", "txn_date").agg(**totals, **rates).collect(),
    )
    yield (
        "gold_city_hourly",
        silver.lazy()
        .group_by("city", "txn_hour")
        .agg(**totals, largest=col("amount").max())
        .collect(),
    )
    seen = bronze.select(
        "sender_upi_id", "bank_name", "device_id", __START_AT="txn_timestamp"
    ).sort("__START_AT")
    changed = [
        col(name).ne_missing(col(name).shift().over("sender_upi_id"))
        for name in ("bank_name", "device_id")
    ]
    versions = seen.filter(pl.any_horizontal(changed))
    yield (
        "silver_dim_sender",
        versions.with_columns(__END_AT=col("__START_AT").shift(-1).over("sender_upi_id")),
    )


def ledger(landing: Path) -> Tables:
    raw = scan("ledger", landing, "transactions").collect()
    yield "raw_transactions", raw
    silver = first_per_key(
        raw.drop_nulls("amount"),
        "transaction_id",
        ["transaction_date", "amount", "account_id"],
        descending=True,
    )
    silver = silver.with_columns(
        col("amount").cast(pl.Decimal(10, 2)),
        col("category").str.strip_chars(" ").str.to_lowercase(),
    )
    yield "silver_transactions", silver
    done = silver.lazy().filter(col("status") == "completed")
    count, total, mean = (
        pl.len().cast(pl.Int64),
        col("amount").sum(),
        col("amount").cast(pl.Float64).mean().round(2),
    )
    daily = done.group_by("transaction_date", "category").agg(
        transaction_count=count, total_amount=total, avg_amount=mean
    )
    accounts = done.group_by("account_id").agg(
        total_transactions=count,
        total_debits=col("amount").filter(col("amount") > 0).sum(),
        net_total=total,
        first_transaction=col("transaction_date").min(),
        last_transaction=col("transaction_date").max(),
    )
    merchants = done.group_by("merchant", "category").agg(
        transaction_count=count, total_spend=total, avg_transaction=mean
    )
    names = [
        "gold_daily_transaction_summary",
        "gold_account_balance_snapshot",
        "gold_merchant_spending",
    ]
    yield from zip(names, pl.collect_all([daily, accounts, merchants]), strict=True)


def alerts(landing: Path) -> Tables:
    feed = (
        scan("alerts", landing, "transactions")
        .select("sender_upi_id", "device_id", "amount", "txn_timestamp")
        .collect()
    )
    flags = [col("txn_count") > 3, col("max_amount") > 49000, col("devices") > 1]
    yield (
        "streaming_fraud_alerts",
        (
            feed.lazy()
            .join(pl.LazyFrame({"back": [timedelta(minutes=n) for n in range(5)]}), how="cross")
            .group_by(
                "sender_upi_id", window_start=col("txn_timestamp").dt.truncate("1m") - col("back")
            )
            .agg(
                txn_count=pl.len().cast(pl.Int64),
                max_amount=col("amount").max(),
                devices=col("device_id").n_unique().cast(pl.Int64),
            )
            .with_columns(
                window_end=col("window_start") + timedelta(minutes=5),
                fraud_score=pl.sum_horizontal(flags).cast(pl.Int32),
            )
            .filter(
                col("fraud_score") >= 2,
                col("window_end")
                <= feed.select(col("txn_timestamp").max()).item() - timedelta(minutes=10),
            )
            .collect()
        ),
    )


def main() -> None:
    workloads = {build.__name__: build for build in (cards, upi, ledger, alerts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=workloads)
    parser.add_argument("landing", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--delta", action="store_true")
    args = parser.parse_args()
    for name, frame in workloads[args.workload](args.landing):
        if args.delta:
            frame.write_delta(args.out / name)
        else:
            frame.write_parquet(args.out / name / "part.parquet", compression="snappy", mkdir=True)


if __name__ == "__main__":
    main()
