"""Errors that name a record, `lochan set-aside` and `lochan replay`."""

import json
import os
import random

import pytest
from bad_files import ALL, BRONZE, CDC, DISTINCT, SCHEMA, SILVER, Night, pay
from flows import files


def test_a_bad_night(lakehouse):
    night = Night(lakehouse, BRONZE + SILVER + CDC + DISTINCT, *ALL)
    night.deliver("in/1.json", pay(1, 10), pay(2, 20, "b"), pay(3, -5))
    night.run()
    bad = night.deliver("in/it's 2.json", pay(4, 7), "", pay(5, "x"), pay(6, 8, None), pay(7, 9))
    assert "CAST_INVALID_INPUT" in night.get_past(bad, 3)
    assert "AUTOCDC_NULL_KEY" in night.get_past(bad, 4)
    night.run()
    night.assert_as_fresh()
    aside = [("set aside", "it's 2.json", 3), ("set aside", "it's 2.json", 4)]
    assert night.rejected("bronze") == aside
    assert night.rejected("silver") == [("positive", "1.json", 3)]
    assert json.loads(night.rows("rejected_rows('bronze')", "record")[0][0]) == pay(5, "x")

    wrong = night.deliver("in/3.json", pay(8, 999), pay(9, 1, "b", op="D"), pay(10, -1), "{")
    night.run()
    version = night.version("bronze")
    plan = night.command("set-aside", wrong, "--dry-run")
    assert "4 records" in plan and "history" in plan and night.version("bronze") == version
    night.set_aside(wrong)
    night.assert_as_fresh()
    assert night.rejected("bronze") == [("set aside", "3.json", n) for n in (1, 2, 3, 4)] + aside
    assert night.rejected("silver") == [("positive", "1.json", 3)]
    assert "already" in night.command("set-aside", wrong)

    night.deliver("in/3.json", pay(8, 99), pay(9, 1, "b"))
    night.deliver("in/it's 2.json", pay(4, 7), "", pay(5, 6), pay(6, 8, None), pay(7, 9))
    del night.kept[bad][4]
    night.run()
    night.assert_as_fresh()
    assert "differ" not in night.command("verify")
    night.run("--full-refresh-all")
    night.assert_as_fresh()
    assert night.rejected("bronze") == aside[1:]
    audited = "SELECT count(*) FROM system.access.audit WHERE action_name = 'SET ASIDE'"
    assert lakehouse.rows(audited) == [(4,)]


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("TABLE t (CONSTRAINT c EXPECT (id <> 2) ON VIOLATION FAIL UPDATE) AS", "EXPECTATION"),
        ("TABLE t (id INT, k STRING NOT NULL) AS", "NOT_NULL"),
        ("TABLE t TBLPROPERTIES ('delta.constraints.c' = 'id <> 2') AS", "VIOLATE_CONSTRAINT"),
    ],
)
def test_a_first_run_that_fails(lakehouse, sql, code):
    night = Night(
        lakehouse, f"CREATE STREAMING {sql} SELECT id, k FROM STREAM {files(SCHEMA)}", "t"
    )
    bad = night.deliver("in/1.json", pay(1), pay(2, k=None), pay(3))
    assert code in night.get_past(bad, 2)
    night.run()
    assert night.rows("t", "id") == [(1,), (3,)]
    assert night.rejected("t") == [("set aside", "1.json", 2)]


def test_the_trail_leads_through_views_unions_joins_and_cdc(lakehouse):
    sql = f"""{BRONZE}
    CREATE MATERIALIZED VIEW names AS SELECT * FROM {files("k STRING, weight STRING", "names")};
    CREATE STREAMING TABLE both AS SELECT * FROM STREAM bronze
    UNION ALL SELECT * FROM STREAM {files(SCHEMA, "more")};
    CREATE STREAMING TABLE latest;
    CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM both KEYS (id) SEQUENCE BY seq;
    CREATE MATERIALIZED VIEW copy AS SELECT *, current_timestamp() AS at FROM latest;
    CREATE MATERIALIZED VIEW total AS
    SELECT k, sum(CAST(amount AS INT) * CAST(weight AS INT)) AS n FROM copy JOIN names USING (k)
    GROUP BY k;"""
    night = Night(lakehouse, sql, "both", "latest", "total")
    names = night.deliver("names/1.json", {"k": "a", "weight": "2"}, {"k": "b", "weight": "?"})
    night.deliver("in/1.json", pay(1), pay(2), pay(3))
    night.deliver("more/1.json", pay(4))
    night.run()
    night.deliver("in/2.json", pay(5), pay(6), pay(7))
    bad = night.deliver("more/2.json", pay(8), pay(9, "x"))
    night.get_past(bad, 2)
    night.deliver("in/3.json", pay(10, k="b"))
    night.get_past(names, 2)
    night.assert_as_fresh()
    assert night.rejected("names") == [("set aside", "1.json", 2)]


def test_replay_and_undo(lakehouse):
    parts = """
    CREATE STREAMING TABLE parts (CONSTRAINT low EXPECT (n < 2) ON VIOLATION DROP ROW)
    AS SELECT id, explode(array(1, 2)) AS n FROM STREAM bronze;"""
    strict = BRONZE.replace(" AS ", " (CONSTRAINT few EXPECT (id < 4) ON VIOLATION DROP ROW) AS ")
    night = Night(lakehouse, strict + SILVER + CDC + parts, *ALL[:5], "parts")
    path = night.deliver("in/1.json", pay(1), pay(2, -2), pay(3, -30), pay(4), pay(5))
    night.run()
    night.command("set-aside", path, "--line", "1")
    night.edit(BRONZE + SILVER.replace("> 0", "> -9") + CDC + parts.replace("< 2", "< 3"))
    assert "Would replay 2 rejected rows" in night.command("replay", "silver", "--dry-run")
    for table in ("silver", "parts", "bronze", "silver"):
        night.command("replay", table)
    assert night.rejected("silver") == [("positive", "1.json", 3)]
    assert night.rejected("bronze") == [("set aside", "1.json", 1)]
    night.command("set-aside", path, "--line", "1", "--undo")
    night.assert_as_fresh()
    assert night.rejected("bronze") == night.rejected("parts") == []
    night.set_aside(path, 2)
    night.assert_as_fresh()


def test_a_replay_of_several_files_beside_new_and_undone_ones(lakehouse):
    rule = " (CONSTRAINT even EXPECT (id % 2 = 0) ON VIOLATION DROP ROW) AS "
    night = Night(lakehouse, BRONZE.replace(" AS ", rule), "bronze")
    paths = [night.deliver(f"in/{n}.json", *(pay(4 * n + i) for i in range(4))) for n in range(4)]
    night.run()
    night.command("set-aside", paths[1], "--line", "1")
    night.edit(BRONZE)
    night.deliver("in/4.json", pay(16))
    night.command("replay", "bronze")
    night.command("set-aside", paths[1], "--line", "1", "--undo")
    night.run()
    assert sorted(night.rows("bronze", "id")) == [(n,) for n in range(17)]
    assert night.rejected("bronze") == []


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOCHAN_ASIDE_SEEDS", "1"))))
def test_random_nights(lakehouse, seed):
    chance = random.Random(seed)
    sql = BRONZE + SILVER + CDC + DISTINCT
    if seed % 2:
        sql = sql.replace("KEYS (k)", "KEYS (k) IGNORE NULL UPDATES")
    if seed % 3 == 2:
        sql = sql.replace("SEQUENCE BY seq;", "APPLY AS TRUNCATE WHEN id = 7 SEQUENCE BY seq;")
    night = Night(lakehouse, sql, *ALL)

    def record():
        amount, key = chance.choice([-1, 1, 2, 3]), chance.choice("abc")
        seq, op = chance.randrange(6), chance.choice("UUUD")
        return pay(chance.randrange(12), amount, key, seq, op) if chance.random() < 0.9 else "{"

    for step in range(8):
        night.deliver(f"in/{step}.json", *(record() for _ in range(chance.randint(2, 6))))
        if step == 0 or chance.random() < 0.7:
            night.run(*chance.choice([(), (), ("--refresh", "bronze")]))
        if step and chance.random() < 0.2:
            lakehouse.sql("OPTIMIZE bronze")
        path = chance.choice([path for path, lines in night.kept.items() if lines])
        if step and chance.random() < 0.7:
            night.set_aside(path, chance.choice([None, *night.kept[path]]))
    night.run()
    night.assert_as_fresh()
