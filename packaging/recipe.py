"""Prints the rattler-build recipe that packages build/lochan.

conda-forge has no pyspark-client, and its pyarrow cannot stand beside our libraries, so the
package carries the Python packages in a virtual environment of its own.
"""

import json
import shlex
import subprocess

from runtime import ROOT, packages

SCRIPT = """
own=$PREFIX/lib/lochan
$root/packaging/install.sh "$root/build/lochan" "$PREFIX"
"$root/.env/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib:$ORIGIN/../..' "$own/bin/lochan"
"$PREFIX/bin/python" -m venv "$own/.env"
unset PIP_NO_INDEX PIP_NO_DEPENDENCIES PIP_NO_BUILD_ISOLATION
"$own/.env/bin/python" -m pip install -q -r "$root/requirements.txt"
"""

version = subprocess.check_output([ROOT / "build/lochan", "--version"], text=True).split()[1]
libraries = ["{} =={} {}".format(*package.split("=")) for package in packages()]
recipe = {
    "package": {"name": "lochan", "version": version},
    "build": {
        "script": f"root={shlex.quote(str(ROOT))}{SCRIPT}",
        "dynamic_linking": {"binary_relocation": False},
        "python": {"skip_pyc_compilation": ["**"]},
    },
    # Most libraries add themselves to `run`, with the range of versions that stays compatible.
    "requirements": {
        "host": libraries,
        "run": ["python 3.12.*", "pip", "tzdata"]
        + [each for each in libraries if each.startswith("croaring ")],
    },
    "tests": [{"script": ["lochan --version"]}],
    "about": {
        "summary": "Runs Lakeflow and Spark pipelines on Delta tables, without a JVM",
        "license": "Apache-2.0",
    },
}
print(json.dumps(recipe, indent=2))
