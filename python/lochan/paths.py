"""Makes Python's own file functions follow lakehouse paths. lochan says where each one leads."""

import builtins
import errno
import functools
import io
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from lochan.environment import PROGRAM

# The names of the parameters that hold paths.
LOOKING = dict.fromkeys(["stat", "lstat", "access", "listdir", "readlink", "statvfs"], ("path",))
CHANGING = {
    **dict.fromkeys(["open", "mkdir", "rmdir", "remove", "unlink", "chdir"], ("path",)),
    **dict.fromkeys(["chmod", "chown", "utime", "truncate"], ("path",)),
    **dict.fromkeys(["listxattr", "getxattr", "setxattr"], ("path",)),
    **dict.fromkeys(["rename", "replace", "link"], ("src", "dst")),
}
# pathlib makes one slash of the two after a scheme.
SQUEEZED_SCHEME = re.compile(r"^(?!dbfs:|file:)([a-z][a-z0-9+.-]+):/(?!/)")

_prefixes: tuple[str, ...] = ()
_connected_process = 0


class PathError(FileNotFoundError):
    """A path that leads nowhere in the lakehouse."""


@functools.lru_cache(maxsize=1024)
def _ask_program(*arguments: str) -> str:
    """For a process without a connection: a worker, or a fork, where gRPC cannot be used."""
    done = subprocess.run([PROGRAM, "path", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise PathError(errno.ENOENT, done.stderr.removeprefix("error: ").strip())
    return done.stdout.removesuffix("\n")


def ask_session(name: str, **arguments: Any) -> Any:
    from lochan import calls, session

    return calls.call(session.current(), name, **arguments)


def is_remote(path: str) -> bool:
    """Whether a path that `locate` gave is in an object store."""
    return path.startswith("s3://")


def locate(path: str, looking: bool = False) -> str:
    """Where any path leads. Only for `looking` may it be a level above the volumes."""
    if os.getpid() != _connected_process:
        return _ask_program(*["--look"] * looking, "--", path)
    answer = ask_session("paths.resolve", path=path, looking=looking)
    if "error" in answer:
        raise PathError(errno.ENOENT, answer["error"])
    return str(answer["path"])


def redirect(path: Any, looking: bool = False) -> Any:
    """The local path for a lakehouse path; anything else as it is."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        return path
    given = os.fspath(path)
    text = SQUEEZED_SCHEME.sub(r"\1://", os.fsdecode(given))
    if not f"{text}/".startswith(_prefixes):
        return path
    local = locate(text, looking)
    if is_remote(local):
        reason = "It is in S3, so use Spark, or copy it to this machine with dbutils.fs.cp"
        raise OSError(errno.ENOTSUP, reason, text)
    return os.fsencode(local) if isinstance(given, bytes) else local


def _redirected(function: Any, parameters: tuple[str, ...], looking: bool = False) -> Any:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if any(key.endswith("dir_fd") and value is not None for key, value in options.items()):
            return function(*arguments, **options)
        local = [redirect(path, looking) for path in arguments[: len(parameters)]]
        options |= {key: redirect(options[key], looking) for key in parameters if key in options}
        try:
            return function(*local, *arguments[len(local) :], **options)
        except OSError as error:
            if local and local[0] is not arguments[0] and error.filename == local[0]:
                error.filename = os.fspath(arguments[0])
            raise

    return call


class _Entry:
    """An os.DirEntry under the path by which its folder was asked for."""

    def __init__(self, entry: Any, folder: Any) -> None:
        self._entry = entry
        self.path = os.path.join(folder, entry.name)

    def __fspath__(self) -> Any:
        return self.path

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)


class _Entries:
    def __init__(self, entries: Any, folder: Any) -> None:
        self._entries, self._folder = entries, folder
        self.close = entries.close

    def __iter__(self) -> Iterator[_Entry]:
        return self

    def __next__(self) -> _Entry:
        return _Entry(next(self._entries), self._folder)

    def __enter__(self) -> "_Entries":
        return self

    def __exit__(self, *ending: object) -> None:
        self.close()


def _redirected_scan(scan: Any) -> Any:
    @functools.wraps(scan)
    def call(path: Any = None) -> Any:
        local = redirect(path, looking=True)
        return scan(path) if local is path else _Entries(scan(local), path)

    return call


def _replace(module: Any, name: str, function: Callable[..., Any]) -> None:
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if getattr(module, name) in abilities:
            abilities.add(function)
    function.__module__ = module.__name__  # so that it is pickled by name
    setattr(module, name, function)


def install(prefixes: tuple[str, ...] = ("/Volumes/", "dbfs:/", "/dbfs/")) -> None:
    global _prefixes
    installed, _prefixes = bool(_prefixes), prefixes
    if installed:
        return
    for name, parameters in (LOOKING | CHANGING).items():
        _replace(os, name, _redirected(getattr(os, name), parameters, name in LOOKING))
    _replace(os, "scandir", _redirected_scan(os.scandir))
    _replace(io, "open", _redirected(io.open, ("file",)))
    builtins.open = io.open
    # pandas, pyarrow and Polars open files in compiled code, but pass every path through this.
    _replace(os.path, "expanduser", _redirected(os.path.expanduser, ("path",)))


def follow_settings() -> None:
    """Call when the session's mounts may have changed."""
    install(tuple(ask_session("paths.prefixes")))


def install_for_session() -> None:
    from pyspark.sql.connect.conf import RuntimeConf

    global _connected_process
    _connected_process = os.getpid()
    follow_settings()
    set_setting = RuntimeConf.set

    def set_and_follow(self: RuntimeConf, key: str, value: Any) -> None:
        set_setting(self, key, value)
        if key.lower() == "mounts":
            follow_settings()

    RuntimeConf.set = set_and_follow  # type: ignore[method-assign]
