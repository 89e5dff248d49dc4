"""Write the landing files of one benchmark workload.

usage: generate.py cards|upi|ledger|alerts DIR ROWS [--batch N] [--seed N]

Batch 0 is the history (ROWS rows over 30 days). Batch N > 0 is a later delivery: ROWS new
rows of day 30 + N, of which 1% re-deliver a key from the history. `alerts` is a dense feed
instead: every batch starts its own day and holds 100 payments a second.

No right answer hangs on a tie: within one second a customer changes once and a sender uses
one device.
"""

import argparse
from pathlib import Path

import duckdb

ROWS_PER_FILE = 250_000
DAY = 86_400


def connect(seed: int) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect()
    db.execute(
        f"CREATE MACRO draw(i, salt, n) AS"
        f" (hash(i * 64 + salt + {seed}::BIGINT * 1000003) % n)::BIGINT"
    )
    db.execute("CREATE MACRO pick(i, salt, xs) AS xs[1 + draw(i, salt, len(xs))]")
    db.execute("CREATE MACRO padded(prefix, n, width) AS prefix || lpad(n::VARCHAR, width, '0')")
    return db


def events(rows: int, batch: int, first: int, last: int, dense: bool) -> str:
    """Rows with a unique `i`, a `key` (1% repeated) and an event time `at`, or `tick` seconds."""
    start, span = (0, 30 * DAY) if batch == 0 else ((29 + batch) * DAY, DAY)
    span = rows // 100 if dense else span
    return f"""(SELECT i, CASE WHEN draw(i, 0, 100) = 0 THEN draw(i, 1, least(i + 1, {100 * rows}))
        ELSE i END AS key, tick, TIMESTAMP '2024-06-01' + to_seconds(tick) AS "at"
                FROM (SELECT range + {batch} * 100000000::BIGINT AS i,
                  {start} + range * {span} // {rows} AS tick
                      FROM range({first}, {last})))"""


CARDS = """SELECT padded('TXN', key, 12) transaction_id,
  padded('CUST', draw(i, 2, 100000), 7) customer_id,
  padded('MERCH', draw(i, 3, 2000), 5) merchant_id,
  (CASE WHEN draw(i, 4, 100) < 8 THEN 500000 + draw(i, 5, 2000000)
    ELSE 500 + draw(i, 5, 199500) END) / 100 amount,
  'USD' currency, pick(i, 6, ['purchase', 'withdrawal', 'transfer', 'refund']) transaction_type,
  pick(i, 7, ['card', 'online', 'mobile', 'atm']) channel,
  strftime("at", '%Y-%m-%dT%H:%M:%SZ') "timestamp",
  pick(i, 8, ['US', 'UK', 'DE', 'FR', 'JP', 'BR', 'IN', 'AU']) location_country,
  pick(i, 8, ['Chicago', 'London', 'Berlin', 'Paris', 'Tokyo', 'Sao Paulo', 'Mumbai',
    'Sydney']) location_city, (1000 + draw(i, 9, 9000))::VARCHAR card_last_four, draw(i, 8,
    8) != 0 is_international
    FROM {events}"""

CUSTOMERS = """SELECT padded('CUST', CASE WHEN i < 100000 THEN i
  ELSE (i + draw(tick, 2, 100000)) % 100000 END, 7) id,
  'First' || draw(i, 3, 5000) firstname, 'Last' || draw(i, 4, 20000) lastname,
  'c' || i || '@example.com' email, '+1555' || (1000000 + draw(i, 5, 9000000)) phone,
  draw(i, 6, 999) || ' Main St, City ' || draw(i, 7, 500) address,
  pick(i, 8, ['low', 'medium', 'high']) risk_category, 'active' account_status,
  CASE WHEN i < 100000 THEN 'APPEND' WHEN draw(i, 9, 10) = 0 THEN 'DELETE'
    ELSE 'UPDATE' END operation,
  strftime("at", '%Y-%m-%dT%H:%M:%SZ') operation_date FROM {events}"""

MERCHANTS = """SELECT padded('MERCH', range, 5) merchant_id, 'Merchant_' || range merchant_name,
  pick(range, 2, ['retail', 'grocery', 'restaurant', 'travel', 'electronics', 'fuel']) category,
  (1 + draw(range, 3, 95)) / 100 risk_score, pick(range, 4, ['US', 'UK', 'DE', 'FR']) country,
  (1000 + draw(range, 5, 9000))::VARCHAR mcc_code FROM range(2000)"""

UPI = """SELECT md5(key::VARCHAR)::UUID::VARCHAR transaction_id, "at" txn_timestamp,
  padded('user', draw(i, 2, 50000), 5) || '@okaxis' sender_upi_id,
  padded('merchant', draw(i, 3, 2000), 4) || '@ybl' receiver_upi_id,
  (CASE WHEN draw(i, 4, 100) < 3 THEN 4900000 + draw(i, 5, 5000000)
    ELSE 1000 + draw(i, 5, 500000) END) / 100 amount,
  pick(i, 6, ['P2P', 'P2M']) txn_type,
  pick(draw(i, 2, 50000), 7, ['HDFC', 'SBI', 'ICICI', 'AXIS']) bank_name,
  padded('dev', CASE WHEN draw(tick * 50000 + draw(i, 2, 50000), 8,
    200) = 0 THEN 50000 + draw(tick, 9, 900000)
    ELSE draw(i, 2, 50000) END, 7) device_id, pick(i, 10, ['SUCCESS', 'SUCCESS', 'SUCCESS',
    'SUCCESS', 'FAILED', 'PENDING']) status, pick(i, 11, ['Bangalore', 'Mumbai', 'Delhi', 'Pune',
    'Chennai', 'Kolkata']) city FROM {events}"""

LEDGER = """SELECT padded('TXN', key, 12) transaction_id,
  padded('ACC', draw(i, 2, 100000), 6) account_id,
  "at"::DATE transaction_date,
  CASE WHEN draw(i, 3, 50) > 0 THEN ((100 + draw(i, 4, 250000)) / 100)::DECIMAL(10, 2) END amount,
  'USD' currency,
  pick(i, 5, ['groceries', '  Groceries  ', 'RENT', 'rent', 'Dining', 'transport', 'Travel',
    'utilities']) category, 'Merchant' || draw(i, 6, 2000) merchant,
  pick(i, 7, ['completed', 'completed', 'completed', 'pending', 'failed']) status,
  pick(i, 8, ['Weekly shopping', 'Lunch, with team', 'Monthly payment',
    'Online order']) description FROM {events}"""


def write_files(
    db: duckdb.DuckDBPyConnection,
    query: str,
    folder: Path,
    kind: str,
    rows: int,
    batch: int,
    dense: bool = False,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for part, first in enumerate(range(0, rows, ROWS_PER_FILE)):
        source = events(rows, batch, first, min(first + ROWS_PER_FILE, rows), dense)
        path = folder / f"batch_{batch:03}_{part:04}.{kind}"
        db.execute(f"COPY ({query.format(events=source)}) TO ? (FORMAT {kind})", [str(path)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["cards", "upi", "ledger", "alerts"])
    parser.add_argument("dir", type=Path)
    parser.add_argument("rows", type=int)
    parser.add_argument("--batch", type=int, default=0)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    db = connect(args.seed)
    if args.workload == "cards":
        write_files(db, CARDS, args.dir / "transactions", "json", args.rows, args.batch)
        write_files(db, CUSTOMERS, args.dir / "customers", "json", args.rows // 10, args.batch)
        if args.batch == 0:
            write_files(db, MERCHANTS, args.dir / "merchants", "json", 1, 0)
    elif args.workload == "alerts":
        write_files(db, UPI, args.dir / "transactions", "json", args.rows, args.batch, dense=True)
    else:
        query = UPI if args.workload == "upi" else LEDGER
        write_files(db, query, args.dir / "transactions", "csv", args.rows, args.batch)


if __name__ == "__main__":
    main()
