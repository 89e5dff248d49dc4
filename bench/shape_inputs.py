"""Seeded generators of the inputs that shapes.py times. DuckDB does the writing, for speed."""

import random
from pathlib import Path

import duckdb

FILES = 8
CITIES = ["Mumbai", "Glasgow", "Lagos", "Denver", "Osaka", "Porto", "San Francisco", "Hyderabad"]
FOREIGN = ["मुंबई किराना भंडार", "東京駅前商店", "Café Zoë", "Пекарня №1", "சென்னை கடை", "🍕 Napoli"]
AWKWARD = ['said "thanks"', "C:\\bills\\2024", "one\ntwo", "a\tb", "12, High Street", "cr\u00e8me"]
PURPOSES = [
    "Monthly instalment of the loan for a delivery van and its insurance",
    "Refund of a deposit that was paid twice at the end of last quarter",
]
SPARSE_FIELDS = 60
WIDE_COLUMNS = 300


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Inputs:
    """Each public method fills the folder with about `rows` records of one shape."""

    def __init__(self, folder: Path, rows: int, seed: int) -> None:
        self.folder, self.rows, self.random = folder, rows, random.Random(seed)
        self.db = duckdb.connect()

    def _draw(self, limit: int) -> str:
        return f"(hash(xor(hash(i), {self.random.getrandbits(62)}::UBIGINT)) % {limit})::BIGINT"

    def _pick(self, choices: list[str]) -> str:
        return f"[{', '.join(map(quoted, choices))}][{self._draw(len(choices))} + 1]"

    def _payment(self, key: str = "i") -> dict[str, str]:
        return {
            "id": f"'TXN' || (1000000000 + {key})",
            "customer": f"'CUST' || {self._draw(100_000)}",
            "merchant": f"'MERCH' || {self._draw(2000)}",
            "amount": f"{self._draw(2_000_000)} / 100",
            "currency": self._pick(["USD", "EUR", "INR"]),
            "channel": self._pick(["card", "online", "mobile", "atm"]),
            "city": self._pick(CITIES),
            "sequence": "10000000000 + i",
            "is_abroad": f"{self._draw(10)} = 0",
        }

    def _write(
        self, columns: dict[str, str], ending: str, options: str, files: int = FILES
    ) -> None:
        listed = ", ".join(f"{value} AS {name}" for name, value in columns.items())
        for n in range(files):
            span = f"range({self.rows * n // files}, {self.rows * (n + 1) // files}) t(i)"
            path = quoted(f"{self.folder}/part-{n}.{ending}")
            self.db.execute(f"COPY (SELECT {listed} FROM {span}) TO {path} ({options})")

    def _json(self, columns: dict[str, str], files: int = FILES) -> None:
        self._write(columns, "json", "FORMAT json", files)

    def _lines(self, line: str, ending: str, header: str = "line") -> None:
        options = f"FORMAT csv, QUOTE '', DELIMITER '\x01', HEADER {ending == 'csv'}"
        self._write({f'"{header}"': line}, ending, options)

    def _members(self, columns: dict[str, str]) -> list[str]:
        return [f"""'"{name}":' || to_json({value})""" for name, value in columns.items()]

    def nested(self) -> None:
        def item() -> str:
            return (
                f"{{sku: 'SKU' || {self._draw(5000)}, quantity: {self._draw(9)} + 1,"
                f" price: {self._draw(50_000)} / 100}}"
            )

        flat = self._payment()
        expiry = f"{{month: {self._draw(12)} + 1, year: {self._draw(6)} + 2025}}"
        tags = ", ".join(self._pick(["new", "gift", "repeat", "bulk"]) for _ in range(3))
        self._json(
            {
                "id": flat["id"],
                "amount": flat["amount"],
                "card": f"{{holder: {flat['customer']}, expiry: {expiry}}}",
                "shop": f"{{id: {flat['merchant']}, place: {{city: {flat['city']}}}}}",
                "tags": f"[{tags}][:{self._draw(4)}]",
                "items": f"[{item()}, {item()}, {item()}][:{self._draw(3)} + 1]",
            }
        )

    def sparse(self) -> None:
        always = {name: self._payment()[name] for name in ("id", "amount")}
        sometimes = {
            f"field{n}": self._draw(1000) if n % 2 else f"'v' || {self._draw(1000)}"
            for n in range(SPARSE_FIELDS)
        }
        members = self._members(always) + [
            f"CASE WHEN {self._draw(8)} = 0 THEN {member} END"
            for member in self._members(sometimes)
        ]
        self._lines(f"'{{' || concat_ws(',', {', '.join(members)}) || '}}'", "json")

    def _memo(self, choices: list[str]) -> str:
        return f"{self._pick(choices)} || ' ' || {self._draw(100_000)} || {self._pick(choices)}"

    def escaped(self) -> None:
        link = f"'https://pay.example/r/' || {self._draw(1_000_000)}"
        members = self._members(self._payment() | {"memo": self._memo(AWKWARD), "link": link})
        line = f"'{{' || concat_ws(',', {', '.join(members)}) || '}}'"
        self._lines(f"replace(replace({line}, '/', '\\/'), '\u00e8', '\\u00e8')", "json")

    def non_ascii(self) -> None:
        self._json(self._payment() | {"memo": self._memo(FOREIGN), "link": self._pick(FOREIGN)})

    def key_order(self) -> None:
        members = self._members(self._payment())
        places = range(1, len(members) + 1)
        orders = [self.random.sample(places, len(places)) for _ in range(500)]
        order = f"{orders}[{self._draw(len(orders))} + 1]"
        mixed = f"list_select([{', '.join(members)}], {order})"
        self._lines(f"'{{' || array_to_string({mixed}, ',') || '}}'", "json")

    def quoted(self) -> None:
        texts = [text for text in AWKWARD if "\\" not in text]
        columns = self._payment() | {"memo": self._memo(texts), "link": self._pick(CITIES)}
        self._write(columns, "csv", "FORMAT csv, FORCE_QUOTE *")

    def ragged(self) -> None:
        """Half of the records lack their last one, two or three fields."""
        columns = self._payment()
        width = self._draw(6)
        cells = [
            f"CASE WHEN {width} >= {n - 5} THEN {value} END"
            for n, value in enumerate(columns.values())
        ]
        self._lines(f"concat_ws(',', {', '.join(cells)})", "csv", ",".join(columns))

    def wide(self) -> None:
        kinds = ["{}", "{} / 100", "'v' || {}"]
        columns = {f"c{n}": kinds[n % 3].format(self._draw(10_000)) for n in range(WIDE_COLUMNS)}
        self._write(columns, "csv", "FORMAT csv")

    def gzip(self) -> None:
        self._write(self._payment(), "json.gz", "FORMAT json, COMPRESSION gzip")

    def parquet(self) -> None:
        self._write(self._payment(), "parquet", "FORMAT parquet")

    def _take_text(self, columns: dict[str, str]) -> bytes:
        self._json(columns, files=1)
        (sample,) = self.folder.iterdir()
        text = sample.read_bytes()
        sample.unlink()
        return text

    def one_file(self) -> None:
        """The same 200,000 records again and again, under other identifiers."""
        copies = max(self.rows // 200_000, 1)
        self.rows //= copies
        memos = [
            f"{purpose}, as agreed with the branch in {city}"
            for city in CITIES
            for purpose in PURPOSES
        ]
        links = [
            f"https://pay.example/receipts/{n:04}/download?format=pdf&language=en"
            for n in range(99)
        ]
        text = self._take_text(
            self._payment() | {"memo": self._pick(memos), "link": self._pick(links)}
        )
        with (self.folder / "all.json").open("wb") as file:
            for copy in range(copies):
                file.write(text.replace(b"TXN1000", b"TXN%04d" % copy))

    def tiny_files(self) -> None:
        lines = self._take_text(self._payment()).splitlines(keepends=True)
        for first in range(0, len(lines), 5):
            (self.folder / f"{first}.json").write_bytes(b"".join(lines[first : first + 5]))

    def partitions(self) -> None:
        self._json(self._payment() | {"branch": self._draw(1000)})

    def repeated_keys(self) -> None:
        """Half of the keys come twice, far apart."""
        keys = self.rows * 2 // 3
        self._json(self._payment(f"if(i < {keys}, i, (i - {keys}) * 2 * 7919 % {keys})"))

    def hot_key(self) -> None:
        """Half of the records have one key."""
        self._json(self._payment(f"if({self._draw(2)} = 0, 0, i)"))

    def long_text(self) -> None:
        """About 2 KB of words in each record."""
        letters = "eeeettaaooiinnsshrdlcumwfgypbvk"
        words = [
            "".join(self.random.choices(letters, k=self.random.randint(2, 9))) for _ in range(5000)
        ]
        sentences = [" ".join(self.random.choices(words, k=16)) + ". " for _ in range(20_000)]
        self.db.execute("SET VARIABLE sentences = ?", [sentences])
        parts = [f"getvariable('sentences')[{self._draw(len(sentences))} + 1]" for _ in range(20)]
        self._json(self._payment() | {"memo": f"concat({', '.join(parts)})", "link": "'none'"})
