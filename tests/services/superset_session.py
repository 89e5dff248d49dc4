"""Does in Apache Superset what an analyst does, through its REST API, and prints what it showed.

usage: superset_session.py DATABASE_URL, in an environment that has Superset, with SUPERSET_HOME set
"""

import json
import sys

from flask_appbuilder import Model
from superset.app import create_app

app = create_app()
with app.app_context():
    from superset import db, security_manager

    Model.metadata.create_all(db.engine)
    admin = security_manager.add_role("Admin")
    security_manager.add_user("analyst", "A", "B", "analyst@example.com", admin, "analyst")

browser = app.test_client()
login = {"username": "analyst", "password": "analyst", "provider": "db"}
token = browser.post("/api/v1/security/login", json=login).json["access_token"]


def call(path, body=None):
    send = browser.get if body is None else browser.post
    answer = send(f"/api/v1/{path}", json=body, headers={"Authorization": f"Bearer {token}"})
    assert answer.status_code < 300, (path, answer.text)
    return answer.json


source = {"database_name": "lochan", "sqlalchemy_uri": sys.argv[1]}
call("database/test_connection/", source)
database = call("database/", source)["id"]
dataset = call("dataset/", {"database": database, "schema": "gold", "table_name": "payments"})["id"]
month = {
    "columnType": "BASE_AXIS",
    "expressionType": "SQL",
    "label": "paid_at",
    "sqlExpression": "paid_at",
    "timeGrain": "P1M",
}
total = {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "amount"}}
chart = {
    "columns": [month, "pg_type"],
    "metrics": [total | {"label": "total"}],
    "filters": [{"col": "paid_at", "op": "TEMPORAL_RANGE", "val": "2024-01-01 : 2025-01-01"}],
    "orderby": [["total", False]],
    "row_limit": 100,
}
drawn = call("chart/data", {"datasource": {"id": dataset, "type": "table"}, "queries": [chart]})
typed = {"database_id": database, "schema": "gold", "sql": "SELECT count(*) AS n FROM totals"}
tables = call(f"database/{database}/tables/?q=(schema_name:gold)")["result"]
about = call(f"database/{database}/table_metadata/?name=payments&schema=gold")
shown = {
    "schemas": call(f"database/{database}/schemas/")["result"],
    "tables": [table["value"] for table in tables],
    "columns": [column["name"] for column in about["columns"]],
    "chart": [[row["pg_type"], float(row["total"])] for row in drawn["result"][0]["data"]],
    "editor": call("sqllab/execute/", typed)["data"],
}
print(json.dumps(shown))
