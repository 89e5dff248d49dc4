"""Prints docs/function-reference.md, from the function table of the program that it is given.

usage: function_reference.py build/lochan > docs/function-reference.md
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict

HEAD = """# Function reference

`tools/function_reference.py` writes this page from the function table.
[compatibility.md](compatibility.md) lists what is missing and what differs from Spark.

| Parameter | Meaning |
|---|---|
| `int`, `string`, ... | Converted to that type; with `!`, the argument must have it already |
| `a\\|b` | Either |
| `numeric`, `integral`, `any` | Any type of that family |
| `T` | The arguments' common type |
| `year_month`, `day_time`, `calendar` | The three kinds of interval |
| `const a` | A constant |
| `a?`, `a=1`, `a...` | Optional, optional with a default, any number |
| `name:a` | May be passed as `name => value` |

A result type is given where it is fixed, or is that of an argument (`$1`)."""


def ask(lochan: str, script: str, *options: str) -> list[str]:
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"LOCHAN_HOME": home}
        command = [lochan, "sql", *options]
        return subprocess.check_output(command, input=script, env=env, text=True).splitlines()


def reference(lochan: str) -> str:
    names = [json.loads(row)["function"] for row in ask(lochan, "SHOW FUNCTIONS", "--format=json")]
    script = "".join(f"DESCRIBE FUNCTION EXTENDED `{name}`;" for name in names)
    described = "\n".join(ask(lochan, script, "--format=plain")).split("Function: ")[1:]
    families: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for text in described:
        name, *lines = text.splitlines()
        said = defaultdict(list)
        for label, _, value in (line.partition(": ") for line in lines):
            said[label].append(value)
        forms = "<br>".join(f"`{form.removeprefix(name)}`" for form in said["Signature"])
        meaning = said["Usage"][0].partition(") - ")[2]
        families[said["Family"][0]][forms, meaning].append(f"`{name}`")
    page = [HEAD]
    for family, functions in sorted(families.items()):
        page.append(f"\n## {family}\n\n| Function | Parameters and result | Gives |\n|---|---|---|")
        for (forms, meaning), aliases in functions.items():
            cells = (cell.replace("|", "\\|") for cell in (" ".join(aliases), forms, meaning))
            page.append(f"| {' | '.join(cells)} |")
    return "\n".join(page) + "\n"


if __name__ == "__main__":
    print(reference(sys.argv[1]), end="")
