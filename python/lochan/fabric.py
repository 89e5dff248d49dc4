"""Fabric's `notebookutils`, once `mssparkutils`, in terms of `dbutils`."""

import os
from typing import Any, NamedTuple

from lochan import objects
from lochan.dbutils import DBUtils, Utilities
from lochan.paths import PathError, is_remote, locate


class FileInfo(NamedTuple):
    path: str
    name: str
    size: int
    modifyTime: int
    isDir: bool
    isFile: bool


class Group(Utilities):
    def __init__(self, label: str, /, **members: Any) -> None:
        vars(self).update(members, _label=f"notebookutils.{label}")


class Files(Utilities):
    _label = "notebookutils.fs"

    def __init__(self, dbutils: DBUtils) -> None:
        self._files = files = dbutils.fs
        self.head, self.put, self.mkdirs, self.rm = files.head, files.put, files.mkdirs, files.rm
        self.cp, self.mounts, self.unmount = files.cp, files.mounts, files.unmount
        self.getMountPath = locate

    def ls(self, dir: str) -> list[FileInfo]:
        return [
            FileInfo(
                file.path.rstrip("/"), file.name.rstrip("/"), *file[2:], file.isDir(), file.isFile()
            )
            for file in self._files.ls(dir)
        ]

    def exists(self, file: str) -> bool:
        try:
            return objects.find(locate(file, looking=True)) is not None
        except PathError:
            return False

    def fastcp(self, src: str, dest: str, recurse: bool = True) -> bool:
        return self.cp(src, dest, recurse)

    def mv(self, src: str, dest: str, create_path: bool = True, overwrite: bool = False) -> bool:
        if not overwrite and (found := objects.find(locate(dest))) and not found.is_folder:
            raise FileExistsError(f"{dest} already exists, and overwrite is False")
        return self._files.mv(src, dest, recurse=True)

    def append(self, file: str, content: str, createFileIfNotExists: bool = False) -> bool:
        if is_remote(place := locate(file)):
            raise OSError(f"{file} is in S3, where nothing can be appended to")
        if createFileIfNotExists:
            os.makedirs(os.path.dirname(place), exist_ok=True)
        with open(place, "ab" if createFileIfNotExists else "r+b") as opened:
            opened.seek(0, os.SEEK_END)
            opened.write(content.encode())
        return True

    def mount(self, source: str, mountPoint: str, extraConfigs: Any = None) -> bool:
        return self._files.mount(source, mountPoint)


class Runtime(Utilities):
    _label = "notebookutils.runtime"

    def __init__(self, dbutils: DBUtils) -> None:
        self._notebook = dbutils.notebook

    @property
    def context(self) -> dict[str, Any]:
        name = os.path.splitext(os.path.basename(self._notebook.path))[0]
        return {"currentNotebookName": name, "isForPipeline": False}


class NotebookUtils(Utilities):
    _label = "notebookutils"

    def __init__(self, dbutils: DBUtils) -> None:
        def secret(vault: str, name: str) -> str:
            return dbutils.secrets.get(vault.removeprefix("https://").partition(".")[0], name)

        self.fs = Files(dbutils)
        self.runtime = Runtime(dbutils)
        self.notebook = Group("notebook", run=dbutils.notebook.run, exit=dbutils.notebook.exit)
        self.credentials = Group("credentials", getSecret=secret)
        self.session = Group(
            "session", restartPython=dbutils.library.restartPython, stop=dbutils.notebook.exit
        )
