"""The versions of snapshots, in the form that src/refresh/cdc/snapshot.h describes."""

import operator
from datetime import date, datetime, timedelta, timezone
from typing import Any

from lochan.pipelines.registry import Refusal

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)  # noqa: UP017 (Python 3.10 has no UTC)


def encode(version: Any) -> dict[str, Any]:
    if isinstance(version, str):
        return {"type": "string", "value": version}
    if isinstance(version, datetime):
        instant = version if version.tzinfo else version.astimezone()
        micros = (instant - EPOCH) // timedelta(microseconds=1)
        return {"type": "timestamp", "value": micros, "text": version.isoformat()}
    if isinstance(version, date):
        return {"type": "date", "value": (version - EPOCH.date()).days, "text": version.isoformat()}
    if hasattr(version, "__index__") and abs(version) < 1 << 63:
        return {"type": "bigint", "value": operator.index(version)}
    raise Refusal(
        "INVALID_ARGUMENT_TYPE",
        f"a snapshot's version must be an int, a str, a date or a datetime, not {version!r}",
    )


def decode(version: dict[str, Any] | None) -> Any:
    if not version:
        return None
    if "text" in version:
        return (date if version["type"] == "date" else datetime).fromisoformat(version["text"])
    return version["value"]
