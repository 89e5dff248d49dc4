"""What the tests of the SQL endpoint share: a small lakehouse, and ways to connect to it."""

import socket
import struct
from typing import Any

import psycopg
from conftest import Server

TABLES = """
CREATE SCHEMA gold COMMENT 'For reports';
CREATE SCHEMA vault;
CREATE CATALOG other;
CREATE TABLE gold.payments (
  id BIGINT NOT NULL, merchant STRING COMMENT 'Who was paid', amount DECIMAL(12, 2),
  paid_at TIMESTAMP, day DATE, tags ARRAY<STRING>, pg_type STRING
) COMMENT 'Settled payments';
INSERT INTO gold.payments VALUES
  (1, 'Café', 10.50, TIMESTAMP '2024-03-03 10:00:00', DATE '2024-03-03',
    array('a', 'b c'), 'card'),
  (2, 'O''Neil', 0.05, TIMESTAMP '2024-03-04 23:30:00.25', DATE '2024-03-04', array(), 'upi'),
  (3, NULL, -7.00, NULL, NULL, NULL, 'card');
CREATE VIEW gold.totals AS SELECT merchant, sum(amount) AS total FROM gold.payments GROUP BY 1;
CREATE TABLE vault.keys AS SELECT 'hidden' AS secret;
"""
COLUMNS = ["id", "merchant", "amount", "paid_at", "day", "tags", "pg_type"]


def address(server: Server, **more: Any) -> dict[str, Any]:
    """The arguments with which libpq's clients connect as the owner."""
    usual = {"host": "127.0.0.1", "port": server.pg_port, "dbname": "main"}
    return usual | {"user": "owner", "password": server.token} | more


def connect(server: Server, **more: Any) -> psycopg.Connection[Any]:
    return psycopg.connect(**{"autocommit": True} | address(server, **more))


def message(kind: bytes, *parts: bytes | str) -> bytes:
    body = b"".join(part.encode() + b"\0" if isinstance(part, str) else part for part in parts)
    return kind + struct.pack("!i", len(body) + 4) + body


class Raw:
    """The protocol by hand, for what no driver sends. libpq signs in, if it is asked to."""

    def __init__(self, server: Server, signs_in: bool = True) -> None:
        if signs_in:
            self.driver = connect(server)
            self.socket = socket.fromfd(self.driver.fileno(), socket.AF_INET, socket.SOCK_STREAM)
        else:
            self.socket = socket.create_connection(("127.0.0.1", server.pg_port))
        self.socket.settimeout(60)
        self.input = self.socket.makefile("rb")

    def receive(self) -> tuple[bytes, bytes]:
        """The next message; both parts are empty once the server has hung up."""
        head = self.input.read(5)
        return head[:1], self.input.read(struct.unpack("!i", head[1:])[0] - 4) if head else b""

    def ask(self, *messages: bytes) -> list[tuple[bytes, bytes]]:
        """The answers before the next ReadyForQuery, or before the server hangs up."""
        self.socket.sendall(b"".join(messages))
        answers = []
        while (answer := self.receive())[0] not in (b"Z", b""):
            answers.append(answer)
        return answers

    def state(self, *messages: bytes) -> str:
        """The SQLSTATE of the one error among the answers."""
        (error,) = [body for kind, body in self.ask(*messages) if kind == b"E"]
        return next(field[1:].decode() for field in error.split(b"\0") if field[:1] == b"C")

    def __enter__(self) -> "Raw":
        return self

    def __exit__(self, *_: object) -> None:
        self.input.close()
        self.socket.close()
        if hasattr(self, "driver"):
            self.driver.close()
