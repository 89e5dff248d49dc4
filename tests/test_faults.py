"""The disk fails, the process is killed or the power goes, at any call that a command makes.

`make test-faults` tries every call, and `make test` a few.
"""

from collections.abc import Iterator

import pytest
from conftest import Lakehouse
from faults.harness import EXHAUSTIVE, Sweep, some
from faults.scenarios import SCENARIOS


@pytest.fixture(params=SCENARIOS)
def sweep(request: pytest.FixtureRequest, lakehouse: Lakehouse) -> Iterator[Sweep]:
    with Sweep(lakehouse, SCENARIOS[request.param](lakehouse)) as prepared:
        yield prepared


def test_a_failing_or_full_disk_loses_and_doubles_nothing(sweep: Sweep) -> None:
    for number in some(range(1, len(sweep.calls) + 1), 3):
        sweep.fail_in_each_way(number)
    assert len(sweep.calls) > 30


def test_a_kill_or_power_cut_loses_and_doubles_nothing(sweep: Sweep) -> None:
    moments = sweep.disk.moments()
    for calls, survival in some([(at, kept) for at in moments for kept in (1, 0, 0.5)], 6):
        sweep.crash_after(calls, survival)
    for survival in (0, 0.2, 0.5, 0.8) if EXHAUSTIVE else (0,):
        sweep.crash_after(len(sweep.calls), survival, succeeded=True)
    assert len(moments) > 5
