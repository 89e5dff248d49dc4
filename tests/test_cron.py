"""Random cron expressions, against a search that knows what each was built to mean."""

import calendar
import json
import random
from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from zoneinfo import ZoneInfo

import pytest

ZONES = ["UTC", "Asia/Kolkata", "America/New_York", "Europe/London", "Australia/Lord_Howe"]
ZONES += ["America/Santiago"]
WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
MONTHS = [name.lower() for name in calendar.month_abbr[1:]]
COUNT = 6


def plain_field(rng, low, high, names=None, stars=0.3):
    """Its text and its values."""

    def spell(value):
        return names[value - low] if names and rng.random() < 0.5 else str(value)

    ring = list(range(low, high + 1))
    if rng.random() < stars:
        return "*", ring
    parts, values = [], set()
    for _ in range(rng.randint(1, 2)):
        first, last, step = rng.choice(ring[:4] + ring), rng.choice(ring), rng.randint(1, high)
        rest = ring[first - low :]
        span = (rest + ring)[: (rest + ring).index(last) + 1]
        text, chosen = rng.choice(
            [
                (spell(first), [first]),
                (f"{spell(first)}-{spell(last)}", span),
                (f"{first}-{last}/{step}", span[::step]),
                (f"{first}/{step}", rest[::step]),
                (f"*/{step}", ring[::step]),
            ]
        )
        parts.append(text)
        values.update(chosen)
    return ",".join(parts), sorted(values)


def day_fields(rng):
    """The two fields, and a function from a month's days to those that they choose."""

    def on(days, weekdays):
        return [day for day in days if day.isoweekday() % 7 + 1 in weekdays]

    def nearest(days, chosen):
        return [min(on(days, range(2, 7)), key=lambda day: abs(day - one)) for one in chosen]

    n, weekday, week = rng.choice([1, 2, 15, 29, 30]), rng.randint(1, 7), rng.randint(1, 5)
    dates, numbers = plain_field(rng, 1, 31)
    names, weekdays = plain_field(rng, 1, 7, WEEKDAYS)
    return rng.choice(
        [("*", "?", lambda days: days)] * 8
        + [
            (dates, "?", lambda days: [day for day in days if day.day in numbers]),
            ("L", "?", lambda days: days[-1:]),
            (f"L-{n}", "?", lambda days: days[::-1][n : n + 1]),
            ("LW", "?", lambda days: on(days, range(2, 7))[-1:]),
            (f"L-{n}W", "?", lambda days: nearest(days, days[::-1][n : n + 1])),
            (f"{n}W", "?", lambda days: nearest(days, days[n - 1 : n])),
            ("?", names, lambda days: on(days, weekdays)),
            ("?", "L", lambda days: on(days, [7])),
            ("?", f"{weekday}L", lambda days: on(days, [weekday])[-1:]),
            (
                "?",
                f"{WEEKDAYS[weekday - 1]}#{week}",
                lambda days: on(days, [weekday])[week - 1 : week],
            ),
        ]
    )


def instants_on(day, clock, zone):
    for hour, minute, second in product(*clock):
        local = datetime.combine(day, time(hour, minute, second))
        readings = [local.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)]
        if len(clock[0]) < 24:
            yield readings[0]
        else:
            yield from (at for at in readings if at.astimezone(zone).replace(tzinfo=None) == local)


def random_schedule(rng, after):
    zone = ZoneInfo(rng.choice(ZONES))
    minutes = sorted(rng.sample([0, 15, 30, 45, 59], rng.randint(1, 2)))
    second = rng.choice([0, 59])
    hour_text, hours = plain_field(rng, 0, 23)
    month_text, months = plain_field(rng, 1, 12, MONTHS, stars=0.7)
    dates, weekdays, choose = day_fields(rng)
    clock = f"{second} {','.join(map(str, minutes))} {hour_text}"
    text = f"{clock} {dates} {month_text} {weekdays} 2026-2029"
    days = (
        day
        for year, month in product(range(2026, 2030), months)
        for day in choose(
            [date(year, month, at + 1) for at in range(calendar.monthrange(year, month)[1])]
        )
        if day >= after.date() - timedelta(1)
    )
    found = set()
    for day in days:
        enough = len(found) >= COUNT
        found |= {at for at in instants_on(day, (hours, minutes, [second]), zone) if at > after}
        if enough:
            break
    return {"quartz_cron_expression": text, "timezone_id": zone.key}, sorted(found)[:COUNT]


# Each is just before or within a change of the clocks in one of the zones, or a leap day.
@pytest.mark.parametrize(
    "start",
    [
        "2027-03-14T06:20:00Z",
        "2027-03-14T07:10:00Z",
        "2027-11-07T05:10:00Z",
        "2027-11-07T06:10:00Z",
        "2027-03-28T00:30:00Z",
        "2027-10-31T00:00:00Z",
        "2027-04-03T14:20:00Z",
        "2027-10-02T15:10:00Z",
        "2027-09-05T03:00:00Z",
        "2028-02-28T23:59:59Z",
    ],
)
def test_the_next_times_are_those_of_a_plain_search(lakehouse, start):
    rng, after = random.Random(start), datetime.fromisoformat(start)
    cases = [random_schedule(rng, after) for _ in range(40)]
    tasks = [{"task_key": "t", "condition_task": {"op": "EQUAL_TO", "left": "", "right": ""}}]
    jobs = {f"j{at}": {"schedule": case[0], "tasks": tasks} for at, case in enumerate(cases)}
    file = lakehouse.write("jobs.yml", json.dumps({"resources": {"jobs": jobs}}))
    shown = lakehouse.run("job", "schedule", file, "--after", start, "--limit", str(COUNT))
    listed = []
    for line in shown.stdout.splitlines():
        if line.startswith("j"):
            listed.append([])
        else:
            listed[-1].append(datetime.fromisoformat(line.strip()).astimezone(UTC))
    for (schedule, expected), times in zip(cases, listed, strict=True):
        assert times == expected, schedule
