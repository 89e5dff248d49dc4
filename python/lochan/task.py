"""The task of a job that this process runs for, which lochan describes in `$LOCHAN_TASK`."""

import functools
import json
import os
from pathlib import Path
from typing import Any

MOST_VALUE_BYTES = 48 * 1024


def file(name: str) -> Path:
    return Path(os.environ["LOCHAN_TASK"], name)


@functools.cache
def current() -> dict[str, Any]:
    """Empty outside a job."""
    return json.loads(file("task.json").read_text()) if "LOCHAN_TASK" in os.environ else {}


def tags() -> dict[str, str]:
    """What a notebook's context says of its run."""
    names = {
        "jobId": "job_id",
        "jobName": "job_name",
        "jobRunId": "job_run_id",
        "multitaskParentRunId": "job_run_id",
        "runId": "run_id",
        "taskKey": "task_key",
    }
    return {tag: str(current()[key]) for tag, key in names.items() if current()}


class TaskValues:
    """`dbutils.jobs.taskValues`"""

    def __init__(self) -> None:
        self._outside_job: dict[str, Any] = {}

    def _own(self) -> dict[str, Any]:
        if not current():
            return self._outside_job
        return json.loads(file("values.json").read_text()) if file("values.json").exists() else {}

    def set(self, key: str, value: Any) -> None:
        text = json.dumps(value, ensure_ascii=False)
        if len(text.encode()) > MOST_VALUE_BYTES:
            raise ValueError(f"the task value {key} is larger than {MOST_VALUE_BYTES} bytes")
        values = self._own()
        values[key] = json.loads(text)
        if current():
            file("draft.json").write_text(json.dumps(values))
            file("draft.json").replace(file("values.json"))

    def get(self, taskKey: str, key: str, default: Any = None, debugValue: Any = None) -> Any:
        if not current() and debugValue is not None:
            return debugValue
        if not current() or taskKey == current()["task_key"]:
            values = self._own()
        elif taskKey in current()["values"]:
            values = json.loads(current()["values"][taskKey])
        else:
            raise ValueError(f"{taskKey} is not a task that {current()['task_key']} depends on")
        if key in values:
            return values[key]
        if default is not None:
            return default
        if current():
            raise ValueError(f"the task {taskKey} set no value {key}, and there is no default")
        raise TypeError(f"outside a job, the task value {taskKey}.{key} needs a debugValue")
