"""Build a workload's tables from scratch with hand-written SQL, as a peer's user would.

usage: sql_peer.py duckdb|spark|sc://localhost:PORT WORKLOAD LANDING OUT [--delta]

Each table goes to OUT/<table>/ as plain Parquet: the peer pays for no transaction log, no
schema inference and no rescued-data check. With --delta it writes real Delta tables.
`spark` is the oracle for results; an sc:// address runs the same SQL on a Spark Connect
server such as Sail.
"""

import argparse
from pathlib import Path

CARD_COLUMNS = """transaction_id STRING, customer_id STRING, merchant_id STRING, amount DOUBLE,
  currency STRING, transaction_type STRING, channel STRING, `timestamp` STRING,
  location_country STRING, location_city STRING,
  card_last_four STRING, is_international BOOLEAN"""
CUSTOMER_COLUMNS = """id STRING, firstname STRING, lastname STRING, email STRING, phone STRING,
  address STRING, risk_category STRING, account_status STRING, operation STRING,
  operation_date STRING"""
MERCHANT_COLUMNS = """merchant_id STRING, merchant_name STRING, category STRING, risk_score DOUBLE,
  country STRING, mcc_code STRING"""
UPI_COLUMNS = """transaction_id STRING, txn_timestamp TIMESTAMP, sender_upi_id STRING,
  receiver_upi_id STRING, amount DOUBLE, txn_type STRING, bank_name STRING, device_id STRING,
  status STRING, city STRING"""
LEDGER_COLUMNS = """transaction_id STRING, account_id STRING, transaction_date DATE, amount DOUBLE,
  currency STRING, category STRING, merchant STRING, status STRING, description STRING"""

# workload -> landing folder -> (format, columns)
SOURCES = {
    "cards": {
        "transactions": ("json", CARD_COLUMNS),
        "customers": ("json", CUSTOMER_COLUMNS),
        "merchants": ("json", MERCHANT_COLUMNS),
    },
    "upi": {"transactions": ("csv", UPI_COLUMNS)},
    "ledger": {"transactions": ("csv", LEDGER_COLUMNS)},
    "alerts": {"transactions": ("json", UPI_COLUMNS)},
}

CUSTOMER = "id, firstname, lastname, email, phone, address, risk_category, account_status"
SCORE = "CAST(txn_count > 3 AS INT) + CAST(max_amount > 49000 AS INT) + CAST(devices > 1 AS INT)"


class Spark:
    """The plain form of each query."""

    sunday = 0
    windows = """SELECT window.start window_start, window.end window_end, sender_upi_id,
        count(*) txn_count, max(amount) max_amount, count(DISTINCT device_id) devices
      FROM transactions GROUP BY window(txn_timestamp, '5 minutes', '1 minute'), sender_upi_id"""

    def first_per_key(self, source: str, key: str, order: str) -> str:
        return f"""(SELECT *
            FROM (SELECT *, row_number() OVER (PARTITION BY {key} ORDER BY {order}) place
          FROM {source}) WHERE place = 1)"""


class DuckDB(Spark):
    """The fastest form found: narrow down first, then do the costly part on what is left."""

    sunday = 1
    windows = """WITH spread AS NOT MATERIALIZED (
        SELECT *, date_trunc('minute', txn_timestamp) - to_minutes(back) window_start
          FROM transactions, range(5) t(back)), suspects AS (SELECT window_start,
          sender_upi_id FROM spread GROUP BY ALL HAVING
        (count(*) > 3)::INT + (max(amount) > 49000)::INT
          + (min(hash(device_id)) != max(hash(device_id)))::INT >= 2)
      SELECT window_start, window_start + INTERVAL 5 MINUTES window_end, sender_upi_id,
        count(*) txn_count, max(amount) max_amount, count(DISTINCT device_id) devices
      FROM spread SEMI JOIN suspects USING (window_start, sender_upi_id) GROUP BY window_start,
        sender_upi_id"""

    def first_per_key(self, source: str, key: str, order: str) -> str:
        return f"""(WITH repeated AS MATERIALIZED (SELECT {key} FROM {source} GROUP BY 1
            HAVING count(*) > 1)
          SELECT * FROM {source} ANTI JOIN repeated USING ({key}) UNION ALL
          SELECT * FROM {source} SEMI JOIN repeated USING ({key})
          QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY {order}) = 1)"""


def queries(dialect: Spark) -> dict[str, dict[str, str]]:
    """workload -> table -> query"""
    return {
        "cards": {
            "transactions_bronze": "SELECT * FROM transactions WHERE transaction_id IS NOT NULL",
            "customers_cdc_bronze": "SELECT * FROM customers",
            "merchants_bronze": "SELECT * FROM merchants WHERE merchant_id IS NOT NULL",
            "transactions_enriched": f"""SELECT transaction_id, customer_id, merchant_id,
                merchant_name, category, amount, currency, transaction_type, channel, `timestamp`,
                location_country, location_city, card_last_four,
                location_country != 'US' is_international,
                CAST(hour(CAST(`timestamp` AS TIMESTAMP)) AS INT) transaction_hour,
                CAST(dayofweek(CAST(`timestamp` AS TIMESTAMP)) + {dialect.sunday} AS INT)
                  transaction_day_of_week, amount > 5000 is_high_value, risk_score
              FROM transactions_bronze LEFT JOIN merchants_bronze USING (merchant_id)
              WHERE customer_id IS NOT NULL AND merchant_id IS NOT NULL""",
            "transactions_deduped": "SELECT * FROM "
            + dialect.first_per_key(
                "transactions_enriched", "transaction_id", "`timestamp` DESC, amount DESC"
            ),
            "customers_cdc_clean": """SELECT * FROM customers_cdc_bronze
              WHERE id IS NOT NULL AND operation IN ('APPEND', 'UPDATE', 'DELETE')""",
            "customers_current": f"""SELECT {CUSTOMER}
              FROM {dialect.first_per_key("customers_cdc_clean", "id", "operation_date DESC")}
                WHERE operation != 'DELETE'""",
            "customers_history": f"""SELECT {CUSTOMER}, operation_date __START_AT, __END_AT
              FROM (SELECT *, lead(operation_date)
                OVER (PARTITION BY id ORDER BY operation_date) __END_AT
                    FROM customers_cdc_clean) WHERE operation != 'DELETE'""",
        },
        "upi": {
            "bronze_transactions": "SELECT * FROM transactions",
            "silver_transactions": f"""SELECT *, CAST(txn_timestamp AS DATE) txn_date,
                CAST(hour(txn_timestamp) AS INT) txn_hour, amount > 49000 is_fraud_candidate
              FROM {
                dialect.first_per_key(
                    "bronze_transactions", "transaction_id", "txn_timestamp, amount"
                )
            }
              WHERE amount > 0""",
            "gold_merchant_daily": """SELECT receiver_upi_id, txn_date, count(*) txn_count,
                sum(amount) volume,
                avg(CASE WHEN status = 'SUCCESS' THEN 1 ELSE 0 END) success_rate,
                avg(CASE WHEN is_fraud_candidate THEN 1 ELSE 0 END) fraud_rate
              FROM silver_transactions GROUP BY receiver_upi_id, txn_date""",
            "gold_city_hourly": """SELECT city, txn_hour, count(*) txn_count, sum(amount) volume,
                max(amount) largest
              FROM silver_transactions GROUP BY city, txn_hour""",
            "silver_dim_sender": """SELECT sender_upi_id, bank_name, device_id,
                txn_timestamp __START_AT,
                lead(txn_timestamp) OVER (PARTITION BY sender_upi_id ORDER BY txn_timestamp)
                  __END_AT
              FROM (SELECT sender_upi_id, bank_name, device_id, txn_timestamp,
                      lag(bank_name) OVER w old_bank, lag(device_id) OVER w old_device
                        FROM bronze_transactions
                    WINDOW w AS (PARTITION BY sender_upi_id ORDER BY txn_timestamp))
              WHERE bank_name IS DISTINCT FROM old_bank OR device_id IS DISTINCT FROM old_device""",
        },
        "ledger": {
            "raw_transactions": "SELECT * FROM transactions",
            "silver_transactions": f"""SELECT transaction_id, account_id, transaction_date,
                CAST(amount AS DECIMAL(10, 2)) amount, currency, lower(trim(category)) category,
                merchant, status, description
              FROM {
                dialect.first_per_key(
                    "(SELECT * FROM raw_transactions WHERE amount IS NOT NULL)",
                    "transaction_id",
                    "transaction_date DESC, amount DESC, account_id DESC",
                )
            }""",
            "gold_daily_transaction_summary": """SELECT transaction_date, category,
                count(*) transaction_count, sum(amount) total_amount,
                round(avg(amount), 2) avg_amount
              FROM silver_transactions WHERE status = 'completed' GROUP BY transaction_date,
                category""",
            "gold_account_balance_snapshot": """SELECT account_id, count(*) total_transactions,
                sum(CASE WHEN amount > 0 THEN amount ELSE 0 END) total_debits,
                sum(amount) net_total, min(transaction_date) first_transaction,
                max(transaction_date) last_transaction
              FROM silver_transactions WHERE status = 'completed' GROUP BY account_id""",
            "gold_merchant_spending": """SELECT merchant, category, count(*) transaction_count,
                sum(amount) total_spend, round(avg(amount), 2) avg_transaction
              FROM silver_transactions WHERE status = 'completed' GROUP BY merchant, category""",
        },
        "alerts": {
            "streaming_fraud_alerts": f"""SELECT *, {SCORE} fraud_score FROM ({dialect.windows})
              WHERE {SCORE} >= 2
                AND window_end <= (SELECT max(txn_timestamp) - INTERVAL 10 MINUTES
                  FROM transactions)""",
        },
    }


TABLES = queries(Spark())


def run_duckdb(workload: str, landing: Path, out: Path, delta: bool) -> None:
    import duckdb

    db = duckdb.connect(config={"preserve_insertion_order": False})
    for name, (kind, columns) in SOURCES[workload].items():
        types = dict(column.replace("`", "").split() for column in columns.split(","))
        options = (
            "format = 'newline_delimited'"
            if kind == "json"
            else "header = true, auto_detect = false"
        )
        db.execute(
            f"CREATE VIEW {name} AS FROM read_{kind}('{landing / name}/*',"
            f" columns = {types}, {options})"
        )
    for name, text in queries(DuckDB())[workload].items():
        query = text.replace("`", '"')
        if delta:
            from deltalake import write_deltalake

            write_deltalake(out / name, db.sql(query).to_arrow_reader())
        else:
            (out / name).mkdir(parents=True)
            db.execute(f"COPY ({query}) TO '{out / name}/part.parquet' (WRITE_BLOOM_FILTER false)")
        db.execute(f"CREATE VIEW {name} AS FROM '{out / name}/*.parquet'")


def run_spark(engine: str, workload: str, landing: Path, out: Path, delta: bool) -> None:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.config("spark.sql.session.timeZone", "UTC")
    if engine != "spark":
        builder = builder.remote(engine)
    else:
        builder = (
            builder.master("local[*]")
            .config("spark.driver.memory", "8g")
            .config("spark.ui.enabled", "false")
        )
        builder = builder.config("spark.sql.shuffle.partitions", "8").config(
            "spark.driver.host", "127.0.0.1"
        )
        if delta:
            from delta import configure_spark_with_delta_pip

            builder = builder.config(
                "spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension"
            )
            builder = builder.config(
                "spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog"
            )
            builder = configure_spark_with_delta_pip(builder)
    spark = builder.getOrCreate()
    stored = "delta" if delta else "parquet"
    for name, (kind, columns) in SOURCES[workload].items():
        spark.read.format(kind).schema(columns).option("header", True).load(
            str(landing / name)
        ).createOrReplaceTempView(name)
    for name, query in TABLES[workload].items():
        # Sail has no `* EXCEPT` to drop the row number with.
        spark.sql(query).drop("place").write.format(stored).save(str(out / name))
        spark.read.format(stored).load(str(out / name)).createOrReplaceTempView(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine")
    parser.add_argument("workload", choices=TABLES)
    parser.add_argument("landing", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--delta", action="store_true")
    args = parser.parse_args()
    if args.engine == "duckdb":
        run_duckdb(args.workload, args.landing.resolve(), args.out.resolve(), args.delta)
    else:
        run_spark(
            args.engine, args.workload, args.landing.resolve(), args.out.resolve(), args.delta
        )


if __name__ == "__main__":
    main()
