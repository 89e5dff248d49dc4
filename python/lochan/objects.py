"""Files and folders by their resolved paths. Those in an object store are reached by lochan."""

import base64
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from lochan.paths import ask_session, is_remote


class Entry(NamedTuple):
    name: str
    is_folder: bool
    size: int
    modified: int  # in milliseconds


@contextmanager
def appearing_whole(target: str) -> Iterator[str]:
    """A name to write under, which readers of landing files pass over until it is complete."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    draft = os.path.join(os.path.dirname(target), f".{uuid.uuid4().hex}.tmp")
    try:
        yield draft
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def _ask(name: str, **arguments: Any) -> Any:
    return ask_session(f"objects.{name}", **arguments)


def find(path: str) -> Entry | None:
    if is_remote(path):
        return Entry(**found) if (found := _ask("find", path=path)) else None
    try:
        status, is_folder = os.stat(path), os.path.isdir(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    size = 0 if is_folder else status.st_size
    return Entry(os.path.basename(path), is_folder, size, status.st_mtime_ns // 1_000_000)


def entries(folder: str) -> list[Entry]:
    if is_remote(folder):
        return [Entry(**found) for found in _ask("list", path=folder)]
    names = sorted(os.listdir(folder))
    return [found for name in names if (found := find(os.path.join(folder, name)))]


def head(path: str, size: int) -> bytes:
    if is_remote(path):
        return base64.b64decode(_ask("head", path=path, size=size))
    with open(path, "rb") as opened:
        return opened.read(size)


def put(path: str, data: bytes) -> None:
    if is_remote(path):
        _ask("put", path=path, bytes=base64.b64encode(data).decode())
        return
    with appearing_whole(path) as draft, open(draft, "wb") as opened:
        opened.write(data)


def make_folder(path: str) -> None:
    if is_remote(path):
        _ask("make_folder", path=path)
    else:
        os.makedirs(path, exist_ok=True)


def copy(source: str, is_folder: bool, target: str) -> None:
    if is_folder:
        inside = entries(source)
        if not inside:
            make_folder(target)
        for entry in inside:
            copy(f"{source}/{entry.name}", entry.is_folder, f"{target}/{entry.name}")
    elif is_remote(source) or is_remote(target):
        _ask("copy", source=source, target=target)
    else:
        with appearing_whole(target) as draft:
            shutil.copyfile(source, draft)


def delete_tree(path: str) -> None:
    if is_remote(path):
        _ask("delete_tree", path=path)
    elif os.path.isdir(path):
        shutil.rmtree(path)
    else:
        os.remove(path)
