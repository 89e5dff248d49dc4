"""`dbutils.fs`."""

import errno
import os
from typing import Any, NamedTuple

from lochan import objects, session
from lochan.paths import is_remote, locate


class FileInfo(NamedTuple):
    path: str
    name: str
    size: int
    modificationTime: int

    def isDir(self) -> bool:
        return self.name.endswith("/")

    def isFile(self) -> bool:
        return not self.isDir()


class MountInfo(NamedTuple):
    mountPoint: str
    source: str
    encryptionType: str = ""


def _existing(path: str, looking: bool = False) -> tuple[str, objects.Entry]:
    place = locate(path, looking)
    if not (entry := objects.find(place)):
        # Notebooks tell a missing path from other failures by the name of Java's exception.
        reason = "java.io.FileNotFoundException: No such file or directory"
        raise FileNotFoundError(errno.ENOENT, reason, path)
    return place, entry


def _describe(shown: str, entry: objects.Entry) -> FileInfo:
    slash = "/" * entry.is_folder
    return FileInfo(shown + slash, entry.name + slash, entry.size, entry.modified)


def _ends(source: str, dest: str, recurse: bool) -> tuple[str, bool, str]:
    """For a copy or a move: its source, whether that is a folder, and its target."""
    (place, entry), target = _existing(source), locate(dest)
    if not entry.is_folder:
        into = dest.endswith("/") or ((found := objects.find(target)) and found.is_folder)
        return place, False, os.path.join(target, entry.name) if into else target
    if not recurse:
        raise IsADirectoryError(errno.EISDIR, "It is a folder, so pass recurse=True", source)
    if os.path.join(target, "").startswith(os.path.join(place, "")):
        raise OSError(errno.EINVAL, f"Cannot put a folder inside itself, as {dest}", source)
    return place, True, target


def _is_root(path: str, local: str) -> bool:
    """Whether it is the top of a volume or of a mount."""
    try:
        return locate(f"{path}/..") != os.path.dirname(local)
    except OSError:
        return True


class Files:
    def __init__(self) -> None:
        self._mounted: dict[str, str] = {}

    def ls(self, dir: str) -> list[FileInfo]:
        place, entry = _existing(dir, looking=True)
        shown = dir.rstrip("/")
        if f"{shown}/".startswith("/Volumes/"):
            shown = f"dbfs:{shown}"
        elif shown == place and not is_remote(place):
            shown = f"file:{shown}"
        if not entry.is_folder:
            return [_describe(shown, entry)]
        return [_describe(f"{shown}/{each.name}", each) for each in objects.entries(place)]

    def head(self, file: str, maxBytes: int = 65536, *, max_bytes: int | None = None) -> str:
        return objects.head(_existing(file)[0], max_bytes or maxBytes).decode(errors="replace")

    def put(self, file: str, contents: str, overwrite: bool = False) -> bool:
        place, data = locate(file), contents.encode()
        if not overwrite and objects.find(place):
            reason = "FileAlreadyExistsException: it already exists, and overwrite is False"
            raise FileExistsError(errno.EEXIST, reason, file)
        objects.put(place, data)
        print(f"Wrote {len(data)} bytes.")
        return True

    def mkdirs(self, dir: str) -> bool:
        objects.make_folder(locate(dir))
        return True

    def cp(self, source: str, dest: str, recurse: bool = False) -> bool:
        objects.copy(*_ends(source, dest, recurse))
        return True

    def mv(self, source: str, dest: str, recurse: bool = False) -> bool:
        place, is_folder, target = _ends(source, dest, recurse)
        if place != target:
            objects.copy(place, is_folder, target)
            self.rm(source, recurse)
        return True

    def rm(self, dir: str, recurse: bool = False) -> bool:
        place = locate(dir)
        if not is_remote(place) and os.path.islink(place):
            os.remove(place)
            return True
        if not (entry := objects.find(place)):
            return False
        if entry.is_folder and os.path.dirname(place) in (os.sep, "s3:"):
            top = (
                "a whole bucket"
                if is_remote(place)
                else "a top folder of this machine, not of DBFS"
            )
            raise PermissionError(errno.EPERM, f"It is {top}, so it is not removed", dir)
        if entry.is_folder and not recurse and objects.entries(place):
            raise OSError(errno.ENOTEMPTY, "The folder is not empty, so pass recurse=True", dir)
        objects.delete_tree(place)
        if entry.is_folder and _is_root(dir, place):
            objects.make_folder(place)
        return True

    def _set_mount(self, mount_point: str, folder: str | None) -> None:
        conf = session.current().conf
        prefixes = [mount_point, f"dbfs:{mount_point}"]
        items = (conf.get("mounts", None) or "").split(",")
        items = [item for item in items if item and item.partition("=")[0] not in prefixes]
        conf.set("mounts", ",".join(items + [f"{each}={folder}" for each in prefixes if folder]))

    def updateMount(self, source: str, mount_point: str, *_: Any, **credentials: Any) -> bool:
        mount_point = mount_point.removeprefix("dbfs:").rstrip("/")
        self._set_mount(mount_point, locate(source))
        self._mounted[mount_point] = source
        return True

    mount = updateMount

    def unmount(self, mount_point: str) -> bool:
        mount_point = mount_point.removeprefix("dbfs:").rstrip("/")
        if self._mounted.pop(mount_point, None) is None:
            raise FileNotFoundError(errno.ENOENT, "Directory not mounted", mount_point)
        self._set_mount(mount_point, None)
        return True

    def mounts(self) -> list[MountInfo]:
        return [MountInfo(*mount) for mount in self._mounted.items()]

    def refreshMounts(self) -> bool:
        return True
