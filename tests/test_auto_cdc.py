"""AUTO CDC against a simple model on random histories, and clause by clause."""

import random
from dataclasses import dataclass
from typing import Any

import pytest
from conftest import Lakehouse
from flows import Pipeline, files

Event = dict[str, Any]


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


def random_event(rng: random.Random, earlier: list[Event]) -> Event:
    if earlier and rng.random() < 0.1:
        return rng.choice(earlier)
    if rng.random() < 0.004:
        return {"op": "T", "seq": rng.randrange(6)}
    return {
        "id": rng.randrange(rng.choice([4, 40])),
        "region": rng.choice("ns"),
        "a": rng.choice(["x", "x", "x", "y", None]),
        "b": rng.choice([1, 1, 2, None]),
        "op": rng.choice(["U"] * 5 + ["D", None]),
        "seq": rng.randrange(14),
    }


def all_variants(lakehouse: Lakehouse) -> Pipeline:
    schema = "id INT, region STRING, a STRING, b INT, op STRING, seq INT"
    sql = f"""CREATE STREAMING TABLE events AS SELECT * FROM STREAM {files(schema)};
        CREATE TEMPORARY VIEW keyed AS SELECT * FROM STREAM(events) WHERE id IS NOT NULL;"""
    for n, variant in enumerate(VARIANTS):
        clauses = variant.clauses.format(
            delete="APPLY AS DELETE WHEN op = 'D'",
            rest="SEQUENCE BY seq COLUMNS * EXCEPT (op, seq)",
        )
        source = "events" if variant.truncates else "keyed"
        sql += f"""CREATE STREAMING TABLE t{n}; CREATE FLOW f{n} AS AUTO CDC INTO t{n}
            FROM STREAM({source}) KEYS (id, region) {clauses};"""
    return Pipeline(lakehouse, sql)


@pytest.mark.parametrize("seed", range(2))
def test_random_histories_match_the_model(lakehouse: Lakehouse, seed: int) -> None:
    pipeline = all_variants(lakehouse)
    rng = random.Random(seed)
    events: list[Event] = []
    for size in (100, 4, 150, 20):
        for _ in range(2):
            delivery = [random_event(rng, events) for _ in range(size)]
            pipeline.land(*delivery)
            events += delivery
        pipeline.run()
        for n, variant in enumerate(VARIANTS):
            assert pipeline.rows(f"t{n}") == model(events, variant), variant
    assert len(lakehouse.read_table("t4")) == len(model(events, VARIANTS[4]))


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
    for n, variant in enumerate(VARIANTS):
        assert pipeline.rows(f"t{n}") == model(events, variant), variant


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
    pipeline.run("--full-refresh", "t")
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
