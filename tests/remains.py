"""Looks for a value in every file under a folder, in whatever way the file may hold it."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import pyarrow.parquet


def decoded(path: Path) -> bytes:
    raw = path.read_bytes()
    if raw[:4] == b"PAR1" == raw[-4:] and len(raw) > 12:
        file = pyarrow.parquet.ParquetFile(path)
        return raw + repr((file.read().to_pydict(), file.metadata.to_dict())).encode()
    if raw.startswith(b"SQLite format"):
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
            return raw + "\n".join(database.iterdump()).encode()
    return gzip.decompress(raw) if path.suffix == ".gz" else raw


def holders(root: Path, *values: str) -> list[str]:
    """The files that have one of the values in their name or contents. Volumes are left out."""
    found = []
    for path in sorted(root.rglob("*")):
        name = str(path.relative_to(root))
        if name.startswith("Volumes"):
            continue
        text = unquote(name).encode() + (decoded(path) if path.is_file() else b"")
        if any(value.encode() in text for value in values):
            found.append(name)
    return found
