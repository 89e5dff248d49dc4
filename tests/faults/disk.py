"""A folder as a disk holds it, and the ways that a crash can leave it.

The model promises only what POSIX does. A file's bytes last once the file is synced, and a name
once its folder is. Of the other changes any may be lost, in any order, and a write may be torn.
"""

import os
import random
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

SECTOR = 512


@dataclass
class Call:
    """A line of the trace that faulty_disk.c writes."""

    name: str
    result: int
    needs_space: bool
    inode: int
    offset: int
    path: str
    other_path: str
    data: bytes = field(repr=False)


def read_trace(path: Path) -> list[Call]:
    calls = []
    with path.open("rb") as trace:
        while line := trace.readline().decode():
            name, result, space, inode, offset, first, second = line[:-1].split("\t")
            data = trace.read(max(int(result), 0) if name == "write" else 0)
            numbers = int(result), space == "1", int(inode), int(offset)
            calls.append(Call(name, *numbers, first, second, data))
    return calls


@dataclass(eq=False)
class Node:
    """A file or folder as it was at the start. One that is made later starts empty."""

    content: bytes | dict[str, "Node"]
    modified: int | None = None


Contents = dict[Node, bytes | dict[str, Node]]  # of the nodes that have changed


@dataclass
class Change:
    call: int
    names: list[tuple[Node, str, Node | None]] = field(default_factory=list)  # set all at once
    file: Node | None = None
    offset: int = 0
    data: bytes | None = None  # without any, the file is cut at the offset
    synced: float = float("inf")  # the call that made it durable

    def apply(self, contents: Contents, torn_at: int | None = None) -> None:
        for folder, name, node in self.names:
            entries = contents[folder] = dict(contents.get(folder, folder.content))
            entries.pop(name, None)
            entries |= {name: node} if node else {}
        if self.file:
            old = contents.get(self.file, self.file.content)
            new = old[: self.offset].ljust(self.offset, b"\0") + (self.data or b"")[:torn_at]
            contents[self.file] = new if self.data is None else new + old[len(new) :]


class Disk:
    """Remembers a folder as it is now, and then the changes that a trace shows."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.inodes: dict[int, Node] = {}
        self.top = Node({folder.name: self.scan(folder)} if folder.exists() else {})
        self.inodes[folder.parent.stat().st_ino] = self.top
        self.changes: list[Change] = []
        self.latest: Contents = {}

    def scan(self, path: Path) -> Node:
        status = path.stat()
        if status.st_ino not in self.inodes:
            entries = path.is_dir() and {each.name: self.scan(each) for each in path.iterdir()}
            content = path.read_bytes() if entries is False else entries
            self.inodes[status.st_ino] = Node(content, status.st_mtime_ns)
        return self.inodes[status.st_ino]

    def find(self, path: str) -> tuple[Node, str, Node | None]:
        """The folder that holds it, its name there, and itself."""
        folder, name, node = self.top, "", self.top
        for name in Path(os.path.normpath(path)).relative_to(self.folder.parent).parts:
            folder, node = node, self.latest.get(node, node.content).get(name)
        return folder, name, node

    def change_of(self, number: int, call: Call) -> Change:
        if call.name in ("write", "truncate"):
            file = self.inodes[call.inode]
            end = len(self.latest.get(file, file.content))
            data = call.data if call.name == "write" else None
            return Change(number, [], file, end if call.offset < 0 else call.offset, data)
        folder, name, node = self.find(call.path)
        if call.name == "create" and node:
            return Change(number, file=node)
        if call.name == "create":
            self.inodes[call.inode] = Node(b"")
            return Change(number, [(folder, name, self.inodes[call.inode])])
        if call.name in ("mkdir", "delete"):
            return Change(number, [(folder, name, Node({}) if call.name == "mkdir" else None)])
        *place, other = self.find(call.other_path)
        left = {"link": node, "rename": None, "exchange": other}[call.name]
        return Change(number, [(folder, name, left), (*place, node)])

    def follow(self, calls: list[Call]) -> None:
        for number, call in enumerate(calls):
            if call.result < 0 or call.name in ("open", "read", "stat", "list"):
                continue
            if call.name != "sync":
                self.changes.append(self.change_of(number, call))
                self.changes[-1].apply(self.latest)
                continue
            node = self.find(call.path)[2]
            for change in self.changes:
                if node is change.file or any(node is each[0] for each in change.names):
                    change.synced = min(change.synced, number)

    def moments(self) -> list[int]:
        """The numbers of calls after which a crash can leave something new."""
        steps = {step for each in self.changes for step in (each.call, each.synced)}
        return sorted(int(step) + 1 for step in steps - {float("inf")})

    def crash(self, calls: int, survival: float, chance: random.Random) -> Contents:
        """After so many calls, with that share of what is not durable. A kill keeps it all."""
        contents: Contents = {}
        for change in self.changes:
            if change.call >= calls:
                break
            if change.synced < calls or survival == 1:
                change.apply(contents)
            elif chance.random() < survival:
                is_torn = change.data and chance.random() < 0.3
                torn_at = chance.randrange(0, len(change.data), SECTOR) if is_torn else None
                change.apply(contents, torn_at)
        return contents

    def restore(self, contents: Contents | None = None) -> None:
        """Makes the real folder what it was at the start, or what a crash left."""

        def write(path: str, node: Node) -> None:
            content = (contents or {}).get(node, node.content)
            if isinstance(content, dict):
                if node is not self.top:
                    os.mkdir(path)
                for name, child in content.items():
                    write(f"{path}/{name}", child)
            elif not path.endswith("-shm"):  # which SQLite keeps in mapped memory, and rebuilds
                with open(path, "wb") as file:
                    file.write(content)
                if content is node.content and node.modified:
                    os.utime(path, ns=(node.modified, node.modified))

        shutil.rmtree(self.folder, ignore_errors=True)
        write(str(self.folder.parent), self.top)


def walk(folder: Path, skip: Callable[[str], bool]) -> Iterator[tuple[str, int]]:
    """The path and size of all that is in a folder."""
    for entry in os.scandir(folder) if folder.exists() else ():
        if not skip(entry.name):
            yield entry.path, -1 if entry.is_dir() else entry.stat().st_size
            yield from walk(Path(entry.path), skip) if entry.is_dir() else ()
