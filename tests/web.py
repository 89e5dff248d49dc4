"""A served project for the tests of the web UI, and a plain HTTP client."""

import base64
import http.client
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from conftest import Lakehouse, Server

PIPELINE = """
CREATE STREAMING TABLE raw AS
  SELECT * FROM STREAM read_files('/Volumes/main/default/landing/in', format => 'csv');
CREATE STREAMING TABLE clean (
  CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW,
  CONSTRAINT sane EXPECT (amount < 1000000) ON VIOLATION FAIL UPDATE
) AS SELECT id, city, amount FROM STREAM raw;
CREATE MATERIALIZED VIEW totals AS SELECT city, sum(amount) AS total FROM clean GROUP BY city;
"""

JOB = """
name: nightly
tasks:
  - { task_key: first, sql_task: { file: { path: ./first.sql } } }
  - task_key: second
    depends_on: [{ task_key: first }]
    sql_task: { file: { path: ./second.sql } }
"""

DASHBOARD = """
title: Takings
refresh: 1s
panels:
  - { title: Exact, kind: number, prefix: $, sql: "SELECT 12345678901234567890.12" }
  - { title: Cards, kind: number, sql: "SELECT count(*) FROM cards" }
  - { title: Line, kind: line, sql: "SELECT date_add(DATE'2025-01-01', id::INT), id FROM range(9)" }
  - { title: Bar, kind: bar, sql: "SELECT number, count(*) FROM cards GROUP BY 1" }
  - { title: Heat, kind: heatmap, sql: "SELECT id % 3, id DIV 3, id FROM range(9)" }
  - { title: Rows, kind: table, sql: "SELECT * FROM cards" }
  - { title: Writing, kind: table, sql: "DELETE FROM cards" }
"""

SETUP = """
CREATE VOLUME landing;
CREATE TABLE cards AS SELECT '4111111111111111' AS number, '<img src=x onerror=alert(1)>' AS note;
CREATE TABLE hidden AS SELECT 1 AS n;
CREATE FUNCTION last4(s STRING) RETURN if(current_user() = 'owner', s, right(s, 4));
ALTER TABLE cards ALTER COLUMN number SET MASK last4;
CREATE USER ana PASSWORD 'ana-password';
GRANT USE CATALOG ON CATALOG main TO ana;
GRANT USE SCHEMA ON SCHEMA main.default TO ana;
GRANT SELECT ON TABLE cards TO ana;
"""

ENDLESS = "SELECT count(*) FROM range(100000000000000) WHERE id % 7 = 9"

PAYMENTS = "id,city,amount\n1,Pune,10\n2,Pune,-5\n3,Agra,7\n4,Agra,3\n"


def serve_shop(lakehouse: Lakehouse, *arguments: str) -> Server:
    spec = lakehouse.project(PIPELINE, name="shop")
    lakehouse.write("shop/job.yml", JOB)
    lakehouse.write("shop/first.sql", "SELECT 'from the first task' AS said")
    lakehouse.write("shop/second.sql", "SELECT * FROM not_yet")
    lakehouse.write("shop/dashboards/takings.yml", DASHBOARD)
    lakehouse.sql(SETUP)
    land(lakehouse, "first.csv", PAYMENTS)
    return Server(lakehouse, spec.parent, *arguments)


def land(lakehouse: Lakehouse, name: str, text: str) -> None:
    lakehouse.write(f"home/Volumes/main/default/landing/in/{name}", text)


def eventually(look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 120
    while not (seen := look()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return seen


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def code(self) -> str:
        return self.json["error"]["code"]


class Client:
    def __init__(self, server: Server, user: str | None = "owner", password: str = "") -> None:
        self.port = server.web_port
        secret = base64.b64encode(f"{user}:{password or server.token}".encode()).decode()
        self.headers = {"Authorization": f"Basic {secret}"} if user else {}

    def send(self, method: str, path: str, body: Any = None, **headers: str) -> Reply:
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, self.headers | headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, call: str, **values: Any) -> Reply:
        return self.send("GET", f"/api/{call}?{urlencode(values)}")

    def post(self, call: str, **values: Any) -> Reply:
        return self.send("POST", f"/api/{call}", values)

    def upload(self, path: str, content: Any, **values: Any) -> Reply:
        return self.send("PUT", f"/api/volume?{urlencode(values | {'path': path})}", content)

    def rows(self, sql: str) -> list[list[str | None]]:
        reply = self.post("sql", sql=sql)
        assert reply.status == 200, reply.body
        return reply.json["rows"]
