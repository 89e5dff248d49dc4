"""For each page whose blocks are run, a script that makes the tables and files that they name."""

PIPELINE = """
mkdir -p transformations landing/payments
cat > spark-pipeline.yml <<END
name: payments
libraries: [glob: {include: transformations/**}]
configuration: {landing: landing}
END
cat > landing/payments/first.json <<END
{"id": 1, "amount": 9.5, "currency": "INR", "customer_id": "CUST0020579", "timestamp": "2025-03-04"}
END
"""
LANDED = "STREAM read_files('landing/payments', schemaHints => 'timestamp TIMESTAMP')"
PAYMENTS = """CREATE TABLE payments TBLPROPERTIES (delta.enableChangeDataFeed = true) AS
  SELECT 1 AS id, '4111111111111111' AS card, 'asha' AS sender, now() AS paid_at;"""
RAW_VOLUME = """
lochan sql -e 'CREATE SCHEMA raw; CREATE VOLUME raw.in; CREATE VOLUME raw'
cp landing/payments/* "$(lochan path /Volumes/main/raw/in)"
cp -r landing/payments "$(lochan path /Volumes/main/default/raw)/orders"
"""


def sql(script: str) -> str:
    return f"lochan sql <<'END'\n{script}\nEND\n"


def built(definitions: str) -> str:
    return f"{PIPELINE}cat > transformations/given.sql <<'END'\n{definitions}\nEND\nlochan run\n"


SETUPS = {
    "auto-cdc": PIPELINE
    + sql("CREATE TABLE changes AS SELECT 1 id, 'Pune' city, 'INSERT' operation, now() changed_at"),
    "commit-history": built(f"CREATE STREAMING TABLE flagged AS SELECT * FROM {LANDED}"),
    "connect": sql("CREATE TABLE transactions AS SELECT 'INR' AS currency"),
    "continuous": PIPELINE + RAW_VOLUME + sql("CREATE TABLE bronze AS SELECT 1 AS id"),
    "cutover": PIPELINE
    + f"""cat > transformations/given.sql <<'END'
CREATE STREAMING TABLE transactions_bronze AS SELECT id, timestamp FROM {LANDED};
CREATE STREAMING TABLE transactions_enriched AS SELECT * FROM STREAM transactions_bronze;
END
export LOCHAN_MOUNTS=/old=$PWD/old
"""
    + sql("""
CREATE TABLE a LOCATION 'old/transactions_bronze' AS
  SELECT 0L id, TIMESTAMP '2025-01-01' timestamp;
CREATE TABLE b LOCATION 'old/transactions_enriched' AS SELECT * FROM a;
CREATE TABLE c LOCATION 'old/dim_customer' AS
  SELECT 1 id, '' address, now() valid_from, now() valid_to;
DROP TABLE a; DROP TABLE b; DROP TABLE c;"""),
    "erasure": sql("""
CREATE CATALOG bench; CREATE SCHEMA bench.cards; USE bench.cards;
CREATE TABLE transactions_bronze AS SELECT 'CUST0020579' AS customer_id;
CREATE TABLE customers_cdc_bronze AS SELECT 'CUST0020579' AS id;"""),
    "expectations": PIPELINE,
    "files": PIPELINE
    + RAW_VOLUME
    + """
mkdir orders; printf 'id\\n1\\n' > orders/first.csv
export LOCHAN_MOUNTS=/data/orders=$PWD/orders
""",
    "governance": sql(PAYMENTS),
    "history": PIPELINE
    + sql(PAYMENTS + "INSERT INTO payments SELECT * FROM payments LIMIT 1;" * 4)
    + "touch -d 2025-01-01T00:00Z home/Tables/main/default/payments/_delta_log/*0.json",
    "lineage": "",
    "moving": sql("""
CREATE TABLE merchants LOCATION 'copied/merchants' AS SELECT '1' merchant_id, 'Harbour Coffee' name;
DROP TABLE merchants;"""),
    "notebooks": """echo 'dbutils.widgets.get("day")' > load.py; touch given.py""",
    "pipelines": built(f"CREATE STREAMING TABLE payments AS SELECT * FROM {LANDED}"),
    "python-functions": """cat > given.py <<END
import numpy as np, pandas as pd
from pyspark.sql.functions import pandas_udf
payments = spark.sql("SELECT 9.5D AS amount, 3D AS distance")
END""",
    "python-pipelines": PIPELINE + "sed -i 's|: landing}|: landing/payments}|' spark-pipeline.yml",
    "recovery": sql(PAYMENTS),
    "serve": "lochan init payments; lochan init reports",
    "sql-endpoint": sql("CREATE SCHEMA gold; CREATE TABLE gold.totals AS SELECT 1 AS total"),
    "streaming-state": PIPELINE
    + sql(
        PAYMENTS + "CREATE TABLE refunds AS SELECT 1 payment, 'damaged' reason, now() refunded_at"
    ),
    "streams": """
mkdir in; echo '{"id": 1}' > in/first.json
echo 'root = "."' > given.py
""",
    "variant": sql("""CREATE TABLE landed AS SELECT '{"amount": 1.5, "fees": {"fx": 1}}' AS raw"""),
    "web": "export LOCHAN_TOKEN=secret; lochan init PROJECT; echo n > a.csv\n"
    + sql("CREATE VOLUME raw"),
}
