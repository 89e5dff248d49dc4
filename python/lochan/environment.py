"""Gives this interpreter what it lacks, in a kept environment on top of it.

As a program it takes the dependencies, and writes the interpreter to use to descriptor 3.
"""

import os
import site
import sys
from importlib.machinery import PathFinder

PACKAGES = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
HOME = os.path.dirname(PACKAGES)
PROGRAM_FOLDER = "bin" if os.path.isdir(os.path.join(HOME, "bin")) else "build"
PROGRAM = os.environ.get("LOCHAN") or os.path.join(HOME, PROGRAM_FOLDER, "lochan")
REQUIREMENTS = os.path.join(HOME, "requirements.txt")
OWN_PYTHON = os.path.join(HOME, ".env", "bin", "python")

OLDEST_PYTHON = (3, 10)
CLIENT_NEEDS = ("pandas", "numpy", "pyarrow", "grpc", "grpc_status", "zstandard")
PROVIDED = ("pyspark", "pyspark-client", "delta-spark", "databricks-connect", "databricks-dlt")
# Compiled packages of lochan's environment that cannot be mixed with other builds.
ENTANGLED = ("pyspark", "pandas", "numpy", "pyarrow", "grpc", "google")


def read(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.read()


def has_client() -> bool:
    """Whether pyspark is here, in the release series that lochan speaks, with all that it needs."""
    found = PathFinder.find_spec("pyspark")
    if not found or not found.origin or not all(map(PathFinder.find_spec, CLIENT_NEEDS)):
        return False
    series = read(REQUIREMENTS).partition("pyspark-client==")[2].split(".")[:2]
    version = read(os.path.join(os.path.dirname(found.origin), "version.py"))
    return any(f"{quote}{'.'.join(series)}." in version for quote in "'\"")


def borrowed_packages() -> list[str]:
    """The folder of lochan's own packages, if they suit this interpreter."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}{sys.abiflags}"
    folder = os.path.join(HOME, ".env", "lib", version, "site-packages")
    suits = os.path.isdir(folder) and not any(map(PathFinder.find_spec, ENTANGLED))
    return [folder] if suits else []


def is_provided(requirement: str) -> bool:
    """Whether it names a package that lochan stands in for."""
    name = requirement.lower().replace("_", "-")
    return any(name.partition(end)[0].strip() in PROVIDED for end in "=<>~![;")


def local_state(argument: str) -> object:
    """What changes when a file or a project that pip is given does."""
    path = argument.removeprefix("file://").partition("[")[0]
    if os.path.isfile(path):
        return os.path.abspath(path), os.stat(path).st_mtime_ns
    if not os.path.isdir(path) or not (os.sep in path or path.startswith(".")):
        return argument
    files = []
    for folder, inner, names in os.walk(os.path.abspath(path)):
        inner[:] = sorted(name for name in inner if name[0] != "." and name != "build")
        sources = sorted(name for name in names if name.endswith((".py", ".toml", ".cfg")))
        files += [local_state(os.path.join(folder, name)) for name in sources]
    return files


def build(folder: str, packages: list[str], arguments: list[str]) -> None:
    import subprocess
    import sysconfig
    import venv

    venv.create(folder, clear=True, symlinks=True)
    target = sysconfig.get_path("purelib", "posix_prefix", {"base": folder})
    with open(os.path.join(target, "lochan-base.pth"), "w") as file:
        file.writelines(f"import site; site.addsitedir({path!r})\n" for path in packages)
    if arguments:
        print(f"note: installing packages into {folder}", file=sys.stderr)
        pip = [OWN_PYTHON, "-I", "-m", "pip", "--python", os.path.join(folder, "bin", "python")]
        install = [*pip, "install", "--quiet", "--disable-pip-version-check", *arguments]
        if subprocess.run(install, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            sys.exit(f"pip could not install {' '.join(arguments)}")


def command(program: str, module: str, *arguments: str) -> list[str]:
    """Starts a module of this package."""
    return [
        program,
        os.path.join(PACKAGES, "lochan", "launch.py"),
        "1",
        PACKAGES,
        module,
        *arguments,
    ]


def prepare(dependencies: list[str]) -> str:
    """An interpreter that has all that this one has, the client, and the dependencies."""
    dependencies = [line for line in dependencies if not is_provided(line)]
    if all(line.startswith("-") and " " not in line for line in dependencies):
        dependencies = []
    complete = has_client()
    if complete and not dependencies:
        return sys.executable
    import fcntl
    import hashlib
    import shlex

    arguments = [
        word for line in dependencies for word in (shlex.split(line) if line[:1] == "-" else [line])
    ]
    packages = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    packages += site.getsitepackages()
    if not complete:
        borrowed = borrowed_packages()
        packages += borrowed
        arguments += [] if borrowed else ["-r", REQUIREMENTS]
    identity = repr((sys.executable, sys.version, packages, [*map(local_state, arguments)]))
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    kept = os.path.join(cache, "lochan", "environments")
    folder = os.path.join(kept, hashlib.sha256(identity.encode()).hexdigest()[:16])
    ready = os.path.join(folder, "ready")
    os.makedirs(kept, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(ready):
            build(folder, packages, arguments)
            open(ready, "w").close()
    return os.path.join(folder, "bin", "python")


if __name__ == "__main__":
    if sys.version_info[:2] < OLDEST_PYTHON:
        sys.exit(f"pyspark needs Python 3.10 or later, and {sys.executable} is older")
    os.write(3, os.fsencode(prepare(sys.argv[1:])))
