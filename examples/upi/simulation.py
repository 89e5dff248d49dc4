"""Made-up UPI traffic with attacks planted in it. The same seed gives the same payments."""

import contextlib
import functools
import json
import random
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from databricks.sdk.runtime import dbutils

LIVE_FROM = datetime.fromisoformat("2026-01-31T00:00+00:00")  # and history ends
SENDERS = 500
# One merchant in four is a small trader, who is paid on a personal account.
MERCHANTS = [(f"merchant{n:03}@upi", "P2M" if n % 4 else "P2P") for n in range(200)]
BANKS = ["HDFC", "SBI", "ICICI", "AXIS", "KOTAK"]
CITIES = ["Bangalore", "Mumbai", "Delhi", "Pune", "Chennai", "Hyderabad", "Kolkata", "Jaipur"]
STATUSES = ["SUCCESS"] * 46 + ["FAILED"] * 3 + ["PENDING"]
SMALL = range(10_00, 5_000_00)  # in paise
RENT = range(30_000_00, 70_000_00)
LARGE = range(49_000_01, 100_000_00)


class Payment(NamedTuple):
    transaction_id: str
    txn_timestamp: datetime
    sender_upi_id: str
    receiver_upi_id: str
    amount: Decimal
    txn_type: str
    bank_name: str
    device_id: str
    status: str
    city: str


class Attack(NamedTuple):
    kind: str
    planted_score: int
    sender_upi_id: str
    started_at: datetime
    ended_at: datetime


class Incident(NamedTuple):
    """A small payment from the sender's own device, and within three minutes some more."""

    kind: str
    score: int | None  # that the attack will reach; None if the sender is honest
    amounts: list[range]
    new_device: bool


INCIDENTS = [
    Incident("takeover", 3, [SMALL, SMALL, SMALL, LARGE], new_device=True),
    Incident("sim_swap", 2, [LARGE], new_device=True),
    Incident("probing", 2, [SMALL] * 4, new_device=True),
    Incident("draining", 2, [SMALL, SMALL, SMALL, LARGE], new_device=False),
    Incident("paying_bills", None, [SMALL, SMALL, RENT], new_device=False),
]


@functools.lru_cache(maxsize=SENDERS)
def profile(sender: int, day: date) -> tuple[str, str, str, str]:
    """Id, bank, device and city. A phone lasts 90 days and a bank 500, from staggered starts."""
    age = day.toordinal() + sender
    return (
        f"user{sender:04}@upi",
        BANKS[(sender + age // 500) % len(BANKS)],
        f"dev-{(sender * 7919 + age // 90 * 104_729) % 16**6:06x}",
        CITIES[sender**2 * len(CITIES) // SENDERS**2],
    )


def payment(rng: random.Random, sender: int, time: datetime, paise: range) -> Payment:
    upi_id, bank, device, city = profile(sender, time.date())
    merchant, txn_type = rng.choice(MERCHANTS)
    digits = rng.randbytes(15).hex()
    uuid = f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-a{digits[15:18]}-{digits[18:]}"
    amount, status = Decimal(rng.choice(paise)).scaleb(-2), rng.choice(STATUSES)
    return Payment(uuid, time, upi_id, merchant, amount, txn_type, bank, device, status, city)


def act_out(rng: random.Random, incident: Incident, sender: int, time: datetime) -> list[Payment]:
    payments = [payment(rng, sender, time, SMALL)]
    stranger = f"dev-{rng.getrandbits(24):06x}"
    for paise in incident.amounts:
        time += timedelta(seconds=rng.randrange(10, 45))
        made = payment(rng, sender, time, paise)
        payments.append(made._replace(device_id=stranger) if incident.new_device else made)
    return payments


def simulate(
    seed: str, start: datetime, hours: int, count: int
) -> tuple[list[Payment], list[Attack]]:
    """`count` payments in order of time, and the attacks among them."""
    rng = random.Random(f"{seed} {start}")
    payments, attacks, busy = [], [], {}
    for number, sender in enumerate(rng.sample(range(SENDERS), min(10 + count // 5000, SENDERS))):
        incident = INCIDENTS[number % len(INCIDENTS)]
        # None in the last 20 minutes, so that the watermark has passed them all by the end.
        busy[sender] = start + timedelta(seconds=rng.randrange(300, hours * 3600 - 1380))
        made = act_out(rng, incident, sender, busy[sender])
        payments += made
        if incident.score:
            who, ended = made[0].sender_upi_id, made[-1].txn_timestamp
            attacks.append(Attack(incident.kind, incident.score, who, busy[sender], ended))
    while len(payments) < count:
        sender = rng.randrange(SENDERS)
        time = start + timedelta(hours=rng.triangular(0, hours, 0.75 * hours))
        if sender not in busy or abs(time - busy[sender]) > timedelta(minutes=10):
            payments.append(payment(rng, sender, time, LARGE if rng.random() < 0.03 else SMALL))
    return sorted(payments, key=lambda made: made.txn_timestamp), attacks


def json_lines(records: Iterable[Payment | Attack]) -> list[str]:
    return [json.dumps(record._asdict(), default=str) for record in records]


def put(path: str, text: str) -> None:
    """Unlike open(), this never shows a reader half a file."""
    with contextlib.redirect_stdout(None):
        dbutils.fs.put(path, text, overwrite=True)


def land(path: str, lines: list[str]) -> None:
    """Auto Loader reads a file once, so one that has landed is never written again."""
    if lines and not Path(path).exists():
        put(path, "\n".join(lines) + "\n")
