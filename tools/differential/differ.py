"""Compares lochan with real Spark on generated SQL: values, types, column names and error classes.

usage: differ.py --spark PYTHON [--seed N] [--count N] [--queries FILE] [--keep FILE]

PYTHON has pyspark with its JVM. Spark's answers are kept in --cache, so a rerun does not start it.
--queries takes one query a line in place of generated ones. --keep appends the cases that differ
to a file in the form of tests/sql/, with Spark's answers.

    WRONG    lochan gave another value or type, or answered where Spark fails
    name     only a column's default name differs
    refused  lochan failed where Spark answers
    class    both failed, with different classes
    quirk    Spark's answer is one of its own slips, which is_quirk lists
    order    one of them failed in a part that the other did not need to compute

Exit status 1 if any is WRONG.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from cases import Case, generate, select

Answer = dict[str, Any]
HERE = Path(__file__).resolve().parent
TOGETHER = 12
MARKER = "end_of_answer"
# The last digit of these may differ: see docs/compatibility.md.
INEXACT = re.compile(r"\b(sin|atan2|cbrt|tanh|hypot|avg)\(|^(?=.*\(DISTINCT ).*\b((co)?var|stddev)")


def run_statements(lochan: str, statements: list[tuple[Case, str]]) -> list[Any]:
    """For each, its rows or else its error."""
    script = "".join(
        f"{'; '.join(case.settings)}; SET {MARKER};\n{sql};\nSET {MARKER};\n"
        for case, sql in statements
    )
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [lochan, "sql", "--format=plain", "--keep-going"],
            input=script,
            env=os.environ | {"LOCHAN_HOME": home},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    outputs = done.stdout.split(f"key | value\n{MARKER} | <undefined>\n")[1:-1:2]
    if len(outputs) < len(statements):
        sys.exit(f"WRONG: exit status {done.returncode} on {statements[len(outputs)][1]}")
    return [
        {"error": failure[1], "message": failure[0]}
        if (failure := re.search(r"^error: \[([A-Z_0-9]+).*", output, re.MULTILINE))
        else output.split("\n")[1:-1]
        for output in outputs
    ]


def ask_lochan(lochan: str, cases: list[Case]) -> list[Answer]:
    described = run_statements(lochan, [(case, f"DESCRIBE QUERY {case.sql}") for case in cases])
    answers: list[Answer] = [
        {"columns": [line.rsplit(" | ", 2)[:2] for line in lines]} if type(lines) is list else lines
        for lines in described
    ]
    bound = [pair for pair in zip(cases, answers, strict=True) if "columns" in pair[1]]
    statements = []
    for case, answer in bound:
        names = [f"c{n}" for n in range(len(answer["columns"]))]
        texts = ", ".join(f"CAST({name} AS STRING)" for name in names)
        source = f"({case.sql}) AS q({', '.join(names)})"
        statements.append((case, f"SELECT hex(to_json(array({texts}))) FROM {source}"))
    for (_, answer), lines in zip(bound, run_statements(lochan, statements), strict=True):
        is_rows = type(lines) is list
        answer |= {"rows": [json.loads(bytes.fromhex(row)) for row in lines]} if is_rows else lines
    return answers


def batches(cases: list[Case], ours: list[Answer]) -> list[list[Case]]:
    """Expressions go to Spark together if lochan expects none of them to fail."""
    alike = defaultdict(list)
    for case, answer in zip(cases, ours, strict=True):
        alike[case.ansi, case.zone, case.is_query or "error" in answer].append(case)
    return [
        group[at : at + TOGETHER]
        for group in alike.values()
        for at in range(0, len(group), TOGETHER)
    ]


def ask_spark(python: str, cache: Path, cases: list[Case], ours: list[Answer]) -> list[Answer]:
    known = dict(map(json.loads, cache.read_text().splitlines())) if cache.exists() else {}
    new = [pair for pair in zip(cases, ours, strict=True) if pair[0].key not in known]
    failing = {case.key for case, answer in new if "error" in answer}
    groups = batches([case for case, _ in new], [answer for _, answer in new])
    questions = [
        {"settings": group[0].settings, "queries": [case.sql for case in group]}
        | ({} if group[0].is_query or group[0].key in failing else {"together": select(group)})
        for group in groups
    ]
    if questions:
        with tempfile.TemporaryDirectory() as folder:
            lines = subprocess.check_output(
                [python, HERE / "ask_spark.py"],
                input="".join(json.dumps(question) + "\n" for question in questions),
                cwd=folder,
                text=True,
            )
        for group, line in zip(groups, lines.splitlines(), strict=True):
            known |= zip((case.key for case in group), json.loads(line), strict=True)
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_text("".join(json.dumps(pair) + "\n" for pair in known.items()))
    return [known[case.key] for case in cases]


def is_close(a: str | None, b: str | None, tolerance: float) -> bool:
    return bool(a and b and float(a) and math.isclose(float(a), float(b), rel_tol=tolerance))


def same_rows(case: Case, ours: Answer, theirs: Answer) -> bool:
    """A double counts by its value, which Java 17 now and then prints with a needless digit."""
    tolerance = 1e-14 if INEXACT.search(case.text) else 0
    left, right = (sorted(answer["rows"], key=json.dumps) for answer in (ours, theirs))
    return len(left) == len(right) and all(
        a == b or (kind == "double" and is_close(a, b, tolerance))
        for one, other in zip(left, right, strict=True)
        for a, b, (_, kind) in zip(one, other, theirs["columns"], strict=True)
    )


def is_quirk(case: Case, theirs: Answer) -> bool:
    """A NULL index into a literal array gives 0, an empty match cuts an emoji in two, and
    percentile_approx prints a decimal without its scale."""
    return (
        ")[NULL]" in case.sql
        or ("😀" in case.sql and "?" in str(theirs["rows"]))
        or any(
            "percentile_approx" in name and "decimal" in kind for name, kind in theirs["columns"]
        )
    )


def judge(case: Case, ours: Answer, theirs: Answer) -> str:
    if "error" in ours:
        if "error" not in theirs:
            return "refused"
        # A class that starts with _ has no name yet in Spark.
        is_named = theirs["error"][:1] not in ("", "_")
        return "class" if is_named and theirs["error"] != ours["error"] else "same"
    if "error" in theirs:
        # A NULL operand spares the implicit cast of the other.
        is_null = not case.is_query and all(row[1] is None for row in ours["rows"])
        return "order" if is_null and theirs["error"] == "CAST_INVALID_INPUT" else "WRONG"
    (our_names, our_types), (names, types) = (
        zip(*answer["columns"], strict=True) for answer in (ours, theirs)
    )
    if our_types != types or not same_rows(case, ours, theirs):
        return "quirk" if our_types == types and is_quirk(case, theirs) else "WRONG"
    return (
        "same"
        if our_names == tuple(name.translate({9: "\\t", 10: "\\n"}) for name in names)
        else "name"
    )


def excuse_order(lochan: str, results: list[tuple[Case, Answer, Answer]]) -> set[str]:
    """The keys of the cases with a part that, alone, fails in lochan as Spark or lochan did."""
    probes = [
        (case, {ours.get("error"), theirs.get("error")}, replace(case, text=part, is_query=False))
        for case, ours, theirs in results
        if judge(case, ours, theirs) != "same" and ("error" in ours or "error" in theirs)
        for part in case.parts
    ]
    answers = ask_lochan(lochan, [probe for _, _, probe in probes])
    return {
        case.key
        for (case, classes, _), answer in zip(probes, answers, strict=True)
        if "columns" in answer and answer.get("error", "none") in classes
    }


def as_test(case: Case, theirs: Answer) -> str:
    lines = [f"{setting};" for setting in case.settings] + [f"{case.sql};"]
    if "error" in theirs:
        return "\n".join([*lines, f"--! {theirs['error']}\n"])
    rows = [["NULL" if value is None else value for value in row] for row in theirs["rows"]]
    said = [f"--: {' | '.join(name for name, _ in theirs['columns'])}"]
    said += [f"--> {' | '.join(row)}".rstrip() for row in rows] or ["--> (none)"]
    return "\n".join(lines + [line.replace("\n", "\\n") for line in said]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--spark", required=True)
    parser.add_argument("--lochan", default=str(HERE.parents[1] / "build" / "lochan"))
    parser.add_argument("--cache", type=Path, default=HERE.parents[1] / "build" / "differential")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20000)
    parser.add_argument("--queries", type=Path)
    parser.add_argument("--keep", type=Path)
    args = parser.parse_args()
    if args.queries:
        cases = [Case(line) for line in args.queries.read_text().splitlines() if line]
    else:
        cases = generate(args.seed, args.count)
    ours = ask_lochan(args.lochan, cases)
    cache = args.cache / f"{'queries' if args.queries else args.seed}.jsonl"
    results = list(zip(cases, ours, ask_spark(args.spark, cache, cases, ours), strict=True))
    excused = excuse_order(args.lochan, results)
    tally: Counter[str] = Counter()
    for case, our, their in results:
        verdict = "order" if case.key in excused else judge(case, our, their)
        tally[verdict] += 1
        if verdict in ("same", "order", "quirk"):
            continue
        print(f"{verdict} (ANSI {case.ansi}, {case.zone}) {case.sql}")
        print(f"  Spark:  {their}\n  lochan: {our}")
        if args.keep:
            with args.keep.open("a") as kept:
                kept.write("\n" + as_test(case, their))
    print(f"{len(cases)} cases:", ", ".join(f"{n} {verdict}" for verdict, n in tally.most_common()))
    sys.exit(1 if tally["WRONG"] else 0)


if __name__ == "__main__":
    main()
