"""Starts the shipped examples, and makes the checks that hold for all of them."""

from example_models import assert_rows, ledger


def start(lakehouse, name, **parameters):
    """Makes a project of the example and runs its job. Returns the folder."""
    lakehouse.run("init", name, "--example", name)
    run_job(lakehouse, name, **parameters)
    return lakehouse.root / name


def as_params(parameters):
    return [f"--param={name}={value}" for name, value in parameters.items()]


def run_job(lakehouse, name, status=0, **parameters):
    return lakehouse.run("job", "run", f"{name}/job.yml", *as_params(parameters), status=status)


def assert_maintainable(lakehouse, project):
    """Its tests pass, and `verify` checks every table that it lists."""
    lakehouse.run("test", "--spec", project)
    report = lakehouse.run("verify", "--spec", project).stdout
    assert "matches" in report and "not checked" not in report, report


def assert_ledger(lakehouse):
    for table, rows in ledger(
        lakehouse.home / "Volumes/main/bronze/files/raw_transactions"
    ).items():
        assert_rows(lakehouse, table, rows)
        assert_rows(lakehouse, f"ledger_declared.{table.partition('.')[2]}", rows)
