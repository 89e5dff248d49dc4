"""AUTO CDC against a simple model on random histories, and clause by clause."""

import json
import os
import random
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pytest
from conftest import Lakehouse
from flows import Pipeline, files

Event = dict[str, Any]

SEEDS = int(os.environ.get("LOCHAN_CDC_SEEDS", "1"))
VECTORS = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"


@dataclass(frozen=True)
class Variant:
    clauses: str
    scd: int = 1
    tracked: str = "ab"
    ignored: str = ""
    truncates: bool = False


TRUNCATE = "APPLY AS TRUNCATE WHEN op = 'T'"
VARIANTS = [
    Variant("{delete} {rest}"),
    Variant("{delete} " + TRUNCATE + " {rest}", truncates=True),
    Variant("IGNORE NULL UPDATES {delete} " + TRUNCATE + " {rest}", ignored="ab", truncates=True),
    Variant("IGNORE NULL UPDATES ON * EXCEPT (a) {delete} {rest}", ignored="b"),
    Variant("{delete} {rest} STORED AS SCD TYPE 2", scd=2),
    Variant("{delete} {rest} STORED AS SCD TYPE 2 TRACK HISTORY ON a", scd=2, tracked="a"),
    Variant(
        "IGNORE NULL UPDATES {delete} {rest} STORED AS SCD TYPE 2 TRACK HISTORY ON * EXCEPT (a)",
        scd=2,
        tracked="b",
        ignored="ab",
    ),
]


def versions_of(events: list[Event], variant: Variant) -> list[Event]:
    """The versions of one key, given its events in the order of arrival."""
    versions: list[Event] = []
    current = None
    for seq, event in sorted({event["seq"]: event for event in events}.items()):
        values = {column: event[column] for column in "ab"}
        if current:
            values |= {
                column: current[column] for column in variant.ignored if values[column] is None
            }
            if event["op"] != "D" and all(values[c] == current[c] for c in variant.tracked):
                current |= values
                continue
            current["end"] = seq
        current = None if event["op"] == "D" else values | {"start": seq, "end": None}
        versions += [current] if current else []
    return versions


def model(events: list[Event], variant: Variant) -> list[tuple[Any, ...]]:
    places = [(event["seq"], arrival) for arrival, event in enumerate(events)]
    cuts = [place for place, event in zip(places, events, strict=True) if event["op"] == "T"]
    cut = max(cuts) if cuts and variant.truncates else (-1, -1)
    by_key: dict[tuple[int, str], list[Event]] = {}
    for place, event in zip(places, events, strict=True):
        if place > cut and event["op"] != "T":
            by_key.setdefault((event["id"], event["region"]), []).append(event)
    rows: list[tuple[Any, ...]] = []
    for key, own in by_key.items():
        for version in versions_of(own, variant):
            if variant.scd == 2:
                rows.append((*key, version["a"], version["b"], version["start"], version["end"]))
            elif version["end"] is None:
                rows.append((*key, version["a"], version["b"]))
    return sorted(rows, key=repr)


def random_event(rng: random.Random, earlier: list[Event], now: int, lateness: float) -> Event:
    """Sequences from `now` on are later than those of every earlier run."""
    is_late = rng.random() < lateness
    if is_late and earlier and rng.random() < 0.2:
        return rng.choice(earlier)
    seq = rng.randrange(now + 1) if is_late else now + rng.randrange(6)
    if rng.random() < 0.004:
        return {"op": "T", "seq": rng.randrange(seq + 1)}
    return {
        "id": rng.randrange(rng.choice([4, 40])),
        "region": rng.choice("ns"),
        "a": rng.choice(["x", "x", "x", "y", None]),
        "b": rng.choice([1, 1, 2, None]),
        "op": rng.choice(["U"] * 5 + ["D", None]),
        "seq": seq,
    }


def all_variants(
    lakehouse: Lakehouse, table: str = "", variants: list[Variant] = VARIANTS
) -> Pipeline:
    schema = "id INT, region STRING, a STRING, b INT, op STRING, seq INT"
    sql = f"""CREATE STREAMING TABLE events AS SELECT * FROM STREAM {files(schema)};
        CREATE TEMPORARY VIEW keyed AS SELECT * FROM STREAM(events) WHERE id IS NOT NULL;"""
    for n, variant in enumerate(variants):
        clauses = variant.clauses.format(
            delete="APPLY AS DELETE WHEN op = 'D'",
            rest="SEQUENCE BY seq COLUMNS * EXCEPT (op, seq)",
        )
        source = "events" if variant.truncates else "keyed"
        sql += f"""CREATE STREAMING TABLE t{n} {table}; CREATE FLOW f{n} AS AUTO CDC INTO t{n}
            FROM STREAM({source}) KEYS (id, region) {clauses};"""
    return Pipeline(lakehouse, sql)


def check_variants(
    pipeline: Pipeline, events: list[Event], variants: list[Variant] = VARIANTS
) -> None:
    rows = pipeline.lakehouse.rows(
        " UNION ALL ".join(
            f"SELECT {n} AS n, *{'' if variant.scd == 2 else ', NULL AS s, NULL AS e'} FROM t{n}"
            for n, variant in enumerate(variants)
        )
    )
    for n, variant in enumerate(variants):
        own = [row[1 : 7 if variant.scd == 2 else 5] for row in rows if row[0] == n]
        assert sorted(own, key=repr) == model(events, variant), variant


def last_commit(pipeline: Pipeline, table: str) -> dict[str, list[dict[str, Any]]]:
    """The actions of the flow's last commit, which compaction may have followed."""
    log = pipeline.lakehouse.table_path(table) / "_delta_log"
    texts = (path.read_text() for path in sorted(log.glob("[0-9]*.json"), reverse=True))
    lines = [json.loads(line) for line in next(t for t in texts if '"txn"' in t).splitlines()]
    kinds = ("add", "remove", "commitInfo")
    return {kind: [line[kind] for line in lines if kind in line] for kind in kinds}


def rows_touched(pipeline: Pipeline, table: str) -> tuple[int, int]:
    """How many rows the last commit wrote to new files, and how many more it marked as deleted."""
    commit = last_commit(pipeline, table)
    removed = {file["path"] for file in commit["remove"]}
    new = [file for file in commit["add"] if file["path"] not in removed]

    def marked(files: list[dict[str, Any]]) -> int:
        return sum((file.get("deletionVector") or {}).get("cardinality", 0) for file in files)

    kept = [file for file in commit["remove"] if file["path"] in {f["path"] for f in commit["add"]}]
    written = sum(json.loads(file["stats"])["numRecords"] for file in new)
    return written, marked(commit["add"]) - marked(kept)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize(
    ("lateness", "table"),
    [
        (0, VECTORS),
        (0, "PARTITIONED BY (a)"),
        (0.1, ""),
        (0.1, f"PARTITIONED BY (region) {VECTORS}"),
        (1, VECTORS),
    ],
    ids=["in order", "in order, partitioned", "mixed", "mixed, partitioned", "late"],
)
def test_random_histories_match_the_model(
    lakehouse: Lakehouse, lateness: float, table: str, seed: int
) -> None:
    pipeline = all_variants(lakehouse, table)
    rng = random.Random(f"{seed} {lateness} {table}")
    events: list[Event] = []
    for run, size in enumerate((60, 3, 5, 80, 10)):
        before = [Counter(model(events, variant)) for variant in VARIANTS]
        known = len(events)
        for _ in range(2):
            delivery = [random_event(rng, events, 6 * run + 6, lateness) for _ in range(size)]
            pipeline.land(*delivery)
            events += delivery
        pipeline.run()
        check_variants(pipeline, events)
        if all(event["op"] != "T" for event in events[known:]):
            for n, variant in enumerate(VARIANTS):
                after = Counter(model(events, variant))
                metrics = last_commit(pipeline, f"t{n}")["commitInfo"][0]["operationMetrics"]
                assert int(metrics["numOutputRows"]) == (after - before[n]).total(), variant
                assert int(metrics.get("numDeletedRows", 0)) == (before[n] - after).total(), variant
        if run == 2:
            lakehouse.sql("".join(f"OPTIMIZE t{n};" for n in range(len(VARIANTS))))
    assert len(lakehouse.read_table("t4")) == len(model(events, VARIANTS[4]))


def upsert(id: int, a: str | None, seq: int, op: str = "U") -> Event:
    return {"id": id, "region": "n", "a": a, "b": 1, "op": op, "seq": seq}


BOTH_TYPES = [VARIANTS[0], VARIANTS[4]]


@pytest.mark.parametrize("table", ["", VECTORS], ids=["rewriting", "vectors"])
def test_a_batch_touches_only_rows_that_change(lakehouse: Lakehouse, table: str) -> None:
    pipeline = all_variants(lakehouse, table, BOTH_TYPES)
    events: list[Event] = []

    def deliver(*delivery: Event) -> None:
        pipeline.land(*delivery)
        pipeline.run()
        events.extend(delivery)
        check_variants(pipeline, events, BOTH_TYPES)

    deliver(*(upsert(id, a, seq) for id in range(10) for a, seq in (("x", 10), ("y", 20))))
    for no_ops in (
        [upsert(1, "y", 30), upsert(2, "y", 31), upsert(77, None, 5, "D")],
        [upsert(1, "x", 15), upsert(2, "y", 31), upsert(3, "y", 20)],
    ):
        deliver(*no_ops)
        for target in ("t0", "t1"):
            commit = last_commit(pipeline, target)
            assert not commit["add"] and not commit["remove"]

    deliver(upsert(1, "z", 40), upsert(2, "y", 40))
    assert rows_touched(pipeline, "t0") == ((1, 1) if table else (1 + 9, 0))
    assert rows_touched(pipeline, "t1") == ((2, 1) if table else (2 + 9, 0))


def test_heads_are_looked_up_and_merged(lakehouse: Lakehouse) -> None:
    pipeline = all_variants(lakehouse, VECTORS, BOTH_TYPES)
    rng = random.Random(0)
    events = [upsert(id, "x", 0) for id in range(100)]
    pipeline.land(*events)
    for run in range(1, 20):
        pipeline.run()
        delivery = [
            upsert(rng.randrange(9), rng.choice("xy"), run, rng.choice("UUD")) for _ in "ab"
        ]
        pipeline.land(*delivery)
        events += delivery
    pipeline.run()
    check_variants(pipeline, events, BOTH_TYPES)
    for target, most in (("t0", 8), ("t1", 16)):
        assert len(list(lakehouse.table_path(target).glob("_lochan/_auto_cdc/*.parquet"))) < most


def test_rows_that_another_writer_changed_do_not_double(lakehouse: Lakehouse) -> None:
    import polars
    from deltalake import DeltaTable

    pipeline = all_variants(lakehouse, "", BOTH_TYPES)
    events = [upsert(id, a, seq) for id in range(5) for a, seq in (("x", 1), ("y", 2))]
    pipeline.land(*events)
    pipeline.run()
    for target in ("t0", "t1"):
        path = str(lakehouse.table_path(target))
        copies = polars.read_delta(path).filter(id=0)
        copies.write_delta(path, mode="append")
        DeltaTable(path).update({"id": "9"}, predicate="id = 1")
        DeltaTable(path).update({"a": "'edited'"}, predicate="id = 2")
        DeltaTable(path).delete("id = 3")
    DeltaTable(path).update({'"__START_AT"': "-1"}, predicate="id = 4")
    for seq, ids in ((3, (0, 1, 2)), (4, (0, 3, 4, 9))):
        delivery = [upsert(id, "yz"[id % 2], seq) for id in ids]
        pipeline.land(*delivery)
        pipeline.run()
        events += delivery
    check_variants(pipeline, events, BOTH_TYPES)


@pytest.mark.parametrize("scd", [1, 2])
def test_batches_that_do_not_fit_in_memory(lakehouse: Lakehouse, scd: int) -> None:
    """Most keys fit once the batch is split. Key 0 does not fit by itself."""
    source = f"""(SELECT if(n % 2 = 0, 0, n % 2000) AS id, first + n AS seq, first AS v,
        repeat('x', 1000) AS padding FROM STREAM {files("first INT")}
        LATERAL VIEW explode(sequence(0, 59999)) AS n)"""
    sql = cdc(f"SEQUENCE BY seq COLUMNS id, v, padding STORED AS SCD TYPE {scd}")
    pipeline = Pipeline(lakehouse, sql.replace(f"STREAM {files()}", source))
    for first in (0, 100_000):
        pipeline.land({"first": first})
        pipeline.run("--conf", "lochan.memory_limit=96MB")
    assert (
        lakehouse.rows(
            "SELECT v, count(*) AS n, count(DISTINCT id) AS ids FROM t GROUP BY v ORDER BY v"
        )
        == [(0, 1001, 1001), (100_000, 1001, 1001)][2 - scd :]
    )


def test_no_ops_are_found_among_more_events_than_memory_holds(lakehouse: Lakehouse) -> None:
    lakehouse.sql("""CREATE TABLE seen AS SELECT id % 300 AS id, id * 7919 % 1000003 AS seq,
        if(pmod(hash(id), 400) = 0, 'new device', 'a device with a long name') AS v
        FROM range(1000000)""")
    sql = cdc("SEQUENCE BY seq COLUMNS id, v STORED AS SCD TYPE 2", source="seen")
    Pipeline(lakehouse, sql).run("--conf", "lochan.memory_limit=64MB", "--conf", "lochan.threads=2")
    versions = lakehouse.rows("""SELECT id, v, seq, lead(seq) OVER w AS next FROM
        (SELECT * FROM seen QUALIFY NOT v <=> lag(v) OVER (PARTITION BY id ORDER BY seq))
        WINDOW w AS (PARTITION BY id ORDER BY seq) ORDER BY id, seq""")
    assert len(versions) > 4000
    assert lakehouse.rows("SELECT * FROM t ORDER BY id, __START_AT") == versions


def test_nested_values_and_zeros_of_either_sign(lakehouse: Lakehouse) -> None:
    schema = (
        "id INT, seq STRUCT<a: INT, b: INT>, x DOUBLE, s STRUCT<m: MAP<STRING, INT>, t: STRING>"
    )
    clauses = "IGNORE NULL UPDATES SEQUENCE BY seq COLUMNS id, x, s STORED AS SCD TYPE 2"
    pipeline = Pipeline(lakehouse, cdc(clauses, source=files(schema)))
    shown = "string(x) AS x, s.m.k, __START_AT.b AS first, __END_AT.b AS next"
    pipeline.land({"id": 1, "seq": {"a": 1}, "x": 0.0, "s": {"m": {"k": 1}}})
    pipeline.run()
    pipeline.land({"id": 1, "seq": {"a": 1, "b": 5}, "x": -0.0})
    pipeline.run()
    assert pipeline.rows("t", shown) == [("-0.0", 1, None, None)]
    pipeline.land({"id": 1, "seq": {"a": 1, "b": 5}, "x": 0.0})
    pipeline.run()
    assert pipeline.rows("t", shown) == [("0.0", 1, None, None)]
    pipeline.land({"id": 1, "seq": {"a": 1, "b": 3}, "s": {"m": {"k": 2}}})
    pipeline.run()
    assert pipeline.rows("t", shown) == [("0.0", 1, None, 3), ("0.0", 2, 3, None)]


def test_a_large_batch_that_is_mostly_no_ops(lakehouse: Lakehouse) -> None:
    pipeline = all_variants(lakehouse)
    rng = random.Random(0)
    events = [
        {
            "id": rng.randrange(200),
            "region": "n",
            "a": rng.choice(["x"] * 20 + [None]),
            "b": rng.choice([1] * 20 + [2]),
            "op": rng.choice(["U"] * 30 + ["D"]),
            "seq": rng.randrange(400),
        }
        for _ in range(25_000)
    ]
    for delivery in (events[:-100], events[-100:]):
        pipeline.land(*delivery)
        pipeline.run()
    check_variants(pipeline, events)


def cdc(clauses: str, table: str = "", source: str = files()) -> str:
    return f"""CREATE TEMPORARY VIEW changes AS SELECT * FROM STREAM {source};
        CREATE STREAMING TABLE t {table};
        CREATE FLOW f AS AUTO CDC INTO t FROM STREAM(changes) KEYS (id) {clauses};"""


HISTORY = "APPLY AS DELETE WHEN v = 'gone' SEQUENCE BY seq COLUMNS id, v STORED AS SCD TYPE 2"


def test_a_late_update_does_not_revive_a_deleted_key(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(lakehouse, cdc(HISTORY))
    first = [{"id": 9, "v": "red", "seq": 100}, {"id": 9, "v": "gone", "seq": 300}]
    late = [{"id": 9, "v": "blue", "seq": 200}]
    for delivery in (first, late, first + late):
        pipeline.land(*delivery)
        pipeline.run()
    assert pipeline.rows("t") == [(9, "blue", 200, 300), (9, "red", 100, 200)]


def test_struct_and_string_sequences(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse, cdc("SEQUENCE BY STRUCT(day, n) COLUMNS id, v STORED AS SCD TYPE 2")
    )
    pipeline.land({"id": 1, "v": "c", "day": "b", "n": 1}, {"id": 1, "v": "a", "day": "a", "n": 9})
    pipeline.run()
    pipeline.land({"id": 1, "v": "b", "day": "a", "n": 10})
    pipeline.run()
    assert pipeline.rows("t", "v, __START_AT.n AS first, __END_AT.n AS next") == [
        ("a", 9, 10),
        ("b", 10, 1),
        ("c", 1, None),
    ]


def test_a_new_source_column(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse, cdc("SEQUENCE BY seq COLUMNS * EXCEPT (seq) STORED AS SCD TYPE 2")
    )
    pipeline.land({"id": 1, "seq": 1}, {"id": 2, "seq": 1})
    pipeline.run()
    pipeline.land({"id": 1, "seq": 2, "tier": {"name": "gold"}})
    pipeline.run()
    assert pipeline.rows("t", "id, tier.name, __END_AT") == [
        (1, "gold", None),
        (1, None, 2),
        (2, None, None),
    ]
    assert len(lakehouse.read_table("t")) == 3


def test_a_declared_schema_and_expectations(lakehouse: Lakehouse) -> None:
    table = """(id INT NOT NULL, v STRING, note STRING, __START_AT BIGINT, __END_AT BIGINT,
        CONSTRAINT short EXPECT (length(v) = 1) ON VIOLATION DROP ROW)"""
    pipeline = Pipeline(lakehouse, cdc(HISTORY, "(id INT, v STRING)"))
    pipeline.land(*({"id": 1, "v": v, "seq": n} for n, v in enumerate(["a", "bad", "gone"])))
    assert "__START_AT" in pipeline.fail()
    pipeline.edit(cdc(HISTORY, table))
    pipeline.run()
    assert pipeline.rows("t") == [(1, "a", None, 0, 2)]
    assert pipeline.rows("rejected_rows('t')", "reason") == [("short",)]


def test_a_declared_start_of_a_wider_type(lakehouse: Lakehouse) -> None:
    table = "(id INT, v STRING, __START_AT DECIMAL(20, 2), __END_AT DECIMAL(20, 2))"
    pipeline = Pipeline(lakehouse, cdc(HISTORY, table))
    for v, seq in (("a", 1), ("b", 5), ("c", 3)):
        pipeline.land({"id": 1, "v": v, "seq": seq})
        pipeline.run()
    assert pipeline.rows("t", "v, int(__END_AT) AS next") == [("a", 3), ("b", None), ("c", 5)]


def test_the_change_feed_shows_updates(lakehouse: Lakehouse) -> None:
    import pyarrow
    from deltalake import DeltaTable

    feed = "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"
    pipeline = Pipeline(lakehouse, cdc(HISTORY, feed))
    for delivery in ({1: "a", 2: "a"}, {1: "b", 2: "a"}):
        pipeline.land(
            *({"id": id, "v": v, "seq": pipeline.deliveries} for id, v in delivery.items())
        )
        pipeline.run()
    changes = DeltaTable(lakehouse.table_path("t")).load_cdf(starting_version=1).read_all()
    shown = pyarrow.table(changes).select(["_change_type", "id", "v", "__END_AT"]).to_pylist()
    assert sorted((tuple(row.values()) for row in shown), key=repr) == [
        ("insert", 1, "b", None),
        ("update_postimage", 1, "a", 1),
        ("update_preimage", 1, "a", None),
    ]


def test_a_backfill_and_a_stream_share_a_target(lakehouse: Lakehouse) -> None:
    backfill = f"""CREATE TEMPORARY VIEW past AS SELECT * FROM {files(folder="old")};
        CREATE FLOW g AS AUTO CDC ONCE INTO t FROM past KEYS (id) {HISTORY}"""
    pipeline = Pipeline(lakehouse, cdc(HISTORY) + backfill)
    pipeline.land({"id": 1, "v": "b", "seq": 2})
    pipeline.land({"id": 1, "v": "a", "seq": 1}, folder="old")
    pipeline.run()
    pipeline.land({"id": 2, "v": "z", "seq": 1}, folder="old")
    pipeline.run()
    assert pipeline.rows("t") == [(1, "a", 1, 2), (1, "b", 2, None)]
    (lakehouse.root / "landing/old/0002.json").unlink()
    pipeline.run("--full-refresh", "t", "--force")
    assert pipeline.rows("t") == [(1, "b", 2, None), (2, "z", 1, None)]


def test_edits_of_the_model(lakehouse: Lakehouse) -> None:
    history = "SEQUENCE BY seq COLUMNS id, v, w STORED AS SCD TYPE 2"
    pipeline = Pipeline(lakehouse, cdc(history + " TRACK HISTORY ON v"))
    pipeline.land(*({"id": 1, "v": 0, "w": n, "seq": n} for n in (1, 2)))
    pipeline.run()
    assert pipeline.rows("t") == [(1, 0, 2, 1, None)]
    pipeline.edit(cdc(history))
    pipeline.run()
    assert pipeline.rows("t") == [(1, 0, 1, 1, 2), (1, 0, 2, 2, None)]
    pipeline.edit(cdc("SEQUENCE BY seq COLUMNS id, w"))
    assert "INCOMPATIBLE_AUTO_CDC" in pipeline.fail()
    pipeline.run("--full-refresh", "t")
    assert pipeline.rows("t") == [(1, 2)]


@pytest.mark.parametrize(("missing", "error"), [("id", "NULL_KEY"), ("seq", "NULL_SEQUENCE")])
def test_a_null_key_or_sequence_names_the_row(
    lakehouse: Lakehouse, missing: str, error: str
) -> None:
    pipeline = Pipeline(lakehouse, cdc(HISTORY))
    pipeline.land({"id": 1, "v": "a", "seq": 1}, {"id": 2, "v": "culprit", "seq": 2, missing: None})
    output = pipeline.fail()
    assert error in output and "culprit" in output


@pytest.mark.parametrize(
    ("clauses", "words"),
    [
        ("SEQUENCE BY seq COLUMNS v", "leaves out the key"),
        ("SEQUENCE BY seq COLUMNS * EXCEPT (sek)", "`seq`"),
        ("SEQUENCE BY map(1, 2)", "INVALID_ORDERING_TYPE"),
        ("SEQUENCE BY seq TRACK HISTORY ON v", "TYPE 2"),
        ("APPLY AS TRUNCATE WHEN v = 'x' SEQUENCE BY seq STORED AS SCD TYPE 2", "TRUNCATE"),
    ],
)
def test_wrong_clauses(lakehouse: Lakehouse, clauses: str, words: str) -> None:
    pipeline = Pipeline(lakehouse, cdc(clauses))
    pipeline.land({"id": 1, "v": "a", "seq": 1})
    assert words in pipeline.fail()
