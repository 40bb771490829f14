"""`groundwatch eval`."""

import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groundwatch_app.options import FILE, group_with_default, json_option, report_options, with_settings
from groundwatch_core.settings import Settings

if TYPE_CHECKING:
    from groundwatch_evals.runs import Run

junit_option = click.option("--junit", "junit_file", type=FILE, help="Also write the run as JUnit XML.")


@group_with_default("run")
def command() -> None:
    """Run an eval set against an assistant. `groundwatch eval FILE` is short for `groundwatch eval run FILE`."""


@command.command()
@click.argument("suite", type=FILE)
@click.option("--target", help="A function as module:function, an endpoint's URL, or with --model its server's URL.")
@click.option("--model", help="A model to use as the target.")
@click.option("--option", "options", multiple=True, metavar="NAME=VALUE", help="An argument for the target.")
@click.option("--trials", type=int, help="Attempts at each case.  [default: 1]")
@click.option("--concurrency", type=int, help="Attempts at once.  [default: 8]")
@click.option("--timeout", type=click.FloatRange(0, 86400, min_open=True), help="Seconds for an answer.  [default: 60]")
@click.option("--budget", type=float, metavar="USD", help="Stop before the target and the judge cost more.")
@click.option("--reserved", is_flag=True, default=None, help="Run the reserved cases too, and record that.")
@click.option("--resume", metavar="ID", help="Finish a run, or `latest`: do its missing and unknown trials.")
@click.option("--every", metavar="AGE", help="This run is scheduled, as in 24h: alert if it regresses or stops.")
@click.option("--accept", is_flag=True, help="With --every, make this run the reference for later ones.")
@junit_option
@report_options
@with_settings("data", "database", "groundedness")
def run(
    settings: Settings,
    suite: Path,
    target: str | None,
    model: str | None,
    options: tuple[str, ...],
    trials: int | None,
    concurrency: int | None,
    timeout: float | None,
    budget: float | None,
    reserved: bool | None,
    resume: str | None,
    every: str | None,
    accept: bool,
    **output: Any,
) -> None:
    """Run SUITE: a TOML file, or a set of cases alone.

    Failed cases are results, so it exits 0 and `gate` decides. It exits 1 if it stopped early or nothing was graded.
    """
    from groundwatch_evals.rendering.output import deliver
    from groundwatch_evals.suite import load_suite
    from groundwatch_evals.targets import target_options

    interval = _interval(every, accept, settings)
    given = target_options(target, model, options, timeout)
    loaded = load_suite(
        suite, settings, given, trials=trials, concurrency=concurrency, budget_usd=budget, reserved=reserved
    )
    with redirect_stdout(sys.stderr):  # what a target prints is no part of the report
        result = loaded.run(resume)
    deliver(result, loaded.reports.trials(result.id), **output)
    _publish(settings, result, interval, accept)
    if result.shortfall:
        raise click.ClickException(result.shortfall)


@command.command()
@click.argument("report")
@junit_option
@report_options
@with_settings("data")
def show(settings: Settings, report: str, **output: Any) -> None:
    """Show a saved REPORT again, by its id."""
    from groundwatch_evals.rendering.output import deliver
    from groundwatch_evals.reports import Reports

    reports = Reports(settings)
    deliver(reports.load(report), reports.trials(report), **output)


@command.command("list")
@with_settings("data")
def list_reports(settings: Settings) -> None:
    """List the saved runs, calibrations and gate decisions, newest first."""
    from groundwatch_evals.reports import Reports

    for entry in Reports(settings).list():
        click.echo(f"{entry.id}\t{entry.name}\t{entry.headline}")


@command.command()
@click.argument("before")
@click.argument("after")
@click.option("--judge", "suite", type=FILE, metavar="SUITE", help="Also let this suite's judge choose, blind.")
@click.option("--html", type=FILE, help="Also write the comparison as one page.")
@json_option
@with_settings("data", "groundedness")
def compare(settings: Settings, before: str, after: str, suite: Path | None, html: Path | None, as_json: bool) -> None:
    """Compare two runs case by case. Each is an id or a JSON file."""
    from groundwatch_evals.compare import compare_runs
    from groundwatch_evals.documents import write_whole
    from groundwatch_evals.rendering.output import print_result
    from groundwatch_evals.rendering.pages import page
    from groundwatch_evals.rendering.runs import comparison_outline
    from groundwatch_evals.reports import Reports
    from groundwatch_evals.runs import Run

    runs = [Reports(settings).find(place, Run) for place in (before, after)]
    comparison = compare_runs(*runs)
    if not comparison.overall.pairs:
        raise click.UsageError("the two runs have no graded case in common")
    if suite:
        from groundwatch_evals.preference import judge_preference
        from groundwatch_evals.suite import load_suite

        comparison.preference = judge_preference(load_suite(suite, settings), *runs)
    outline = comparison_outline(comparison)
    if html:
        write_whole(html, page(outline).encode())
    print_result(comparison, outline, as_json)


@command.command()
@click.argument("name")
@with_settings("data", "database")
def retire(settings: Settings, name: str) -> None:
    """Take the set called NAME out of /metrics, which ends its alerts."""
    from groundwatch_core.store import open_store
    from groundwatch_evals.metrics import withdraw

    with open_store(settings, create=False) as store:
        withdraw(store, name)


def _interval(every: str | None, accept: bool, settings: Settings) -> float | None:
    if every is None:
        if accept:
            raise click.UsageError("--accept goes with --every")
        return None
    from groundwatch_core.store import open_store
    from groundwatch_core.times import parse_moment

    now = time.time()
    seconds = round(now - parse_moment(every, now)) if every[-1:].lower() in "smhdw" else 0
    if seconds <= 0:
        raise click.UsageError("--every takes a length of time, such as 6h or 1d")
    open_store(settings, create=False).close()  # before the run is paid for
    return seconds


def _publish(settings: Settings, result: "Run", every: float | None, accept: bool) -> None:
    if settings.has_store:
        from groundwatch_core.store import open_store
        from groundwatch_evals.metrics import publish

        with open_store(settings) as store:
            publish(store, result, time.time(), every, accept)
