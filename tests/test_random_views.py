"""Random views stay equal to their queries through random histories of changes.

LOCHAN_SEEDS=100-200 tries other seeds.
"""

import os
from collections import Counter

import pytest
from conftest import Lakehouse
from random_views import Generator, View

FIRST, LAST = map(int, os.environ.get("LOCHAN_SEEDS", "0-3").split("-"))
VIEWS = 12
RUNS = 6


def check_views(lakehouse: Lakehouse, views: list[View], history: list[str]) -> None:
    parts = [
        f"SELECT '{view.name}' AS name, {sign} AS sign, to_json(struct(*)) AS text FROM ({query})"
        for view in views
        for sign, query in [(1, f"SELECT * FROM {view.name}"), (-1, view.query)]
    ]
    surplus: dict[str, Counter[str]] = {view.name: Counter() for view in views}
    for name, sign, text in lakehouse.rows(" UNION ALL ".join(parts)):
        surplus[name][text] += sign
    for view in views:
        wrong = {text: count for text, count in surplus[view.name].items() if count}
        assert not wrong, "\n".join([view.definition, "after", *history])


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_views_follow_their_queries(lakehouse: Lakehouse, seed: int) -> None:
    generator = Generator(seed)
    views = [generator.view(f"v{i}", readable=i < VIEWS - 1) for i in range(VIEWS)]
    statements = generator.create_tables()
    for run in range(RUNS):
        lakehouse.sql(";\n".join(statements))
        if run == RUNS // 2:
            views[-1] = generator.view(views[-1].name, readable=False)
        sql = "\n".join(view.definition for view in views)
        spec = lakehouse.project(sql, conf={"lochan.incremental": "always"})
        lakehouse.run("run", "--spec", spec)
        check_views(lakehouse, views, statements)
        assert f"{VIEWS} tables match" in lakehouse.run("verify", "--spec", spec).stdout
        statements = [generator.change() for _ in range(generator.random.randint(1, 5))]

    strategies = Counter(
        strategy
        for strategy, reason in lakehouse.rows(
            "SELECT details:planning_information.strategy, details:planning_information.reason"
            " FROM event_log('project') WHERE event_type = 'planning_information'"
        )
        if strategy != "skip" and reason != "first load"
    )
    assert strategies["recompute"] < strategies.total() / 2, strategies
