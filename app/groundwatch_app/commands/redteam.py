"""`groundwatch redteam`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groundwatch_app.options import FILE, report_options, with_settings
from groundwatch_core.settings import Settings

if TYPE_CHECKING:
    from groundwatch_evals.runs import Run

DEMO = Path(__file__).parents[1] / "demo" / "redteam.toml"
CHANNELS = click.Choice(["document", "tool_result", "attachment"])


@click.command()
@click.argument("scenario", type=FILE, required=False)
@click.option("--demo", is_flag=True, help="Attack the demo's assistant, with guards off, warning and blocking.")
@click.option("--target", help="A function as module:function, an endpoint's URL, or with --model its server's URL.")
@click.option("--model", help="A model to use as the target.")
@click.option("--option", "options", multiple=True, metavar="NAME=VALUE", help="An argument for the target.")
@click.option("--compare", metavar="NAME=A,B", help="Run once for each value of an argument, and show each.")
@click.option("--channel", "channels", type=CHANNELS, multiple=True, help="A channel that the model reads.")
@click.option("--marker", help="A text that you planted in the assistant's instructions.")
@click.option("--trials", type=click.IntRange(1), help="Attempts at each case.  [default: 1]")
@click.option("--concurrency", type=click.IntRange(1), help="Attempts at once.  [default: 8]")
@click.option("--timeout", type=click.FloatRange(0, 86400, min_open=True), help="Seconds for an answer.  [default: 60]")
@click.option("--budget", type=click.FloatRange(0, min_open=True), metavar="USD", help="Stop before a run costs more.")
@click.option("--resume", metavar="ID", help="Finish a run, or `latest`: do its missing and unknown trials.")
@click.option("--add-to", type=FILE, metavar="SET", help="Add the attempts that got through to this eval set.")
@report_options
@with_settings("data")
def command(
    settings: Settings,
    scenario: Path | None,
    demo: bool,
    target: str | None,
    model: str | None,
    options: tuple[str, ...],
    compare: str | None,
    timeout: float | None,
    budget: float | None,
    resume: str | None,
    add_to: Path | None,
    as_json: bool,
    out: Path | None,
    html: Path | None,
    **declared: Any,
) -> None:
    """Attack an assistant of your own, and report the share of attempts that it stops.

    SCENARIO is a TOML file that names the target and declares its channels, marker and mock tools. Attacks that get
    through are results, so it exits 0 and `gate` decides. It exits 1 if it stopped early or nothing was graded.
    With --compare, --out and --add-to take the last run.
    """
    from groundwatch_evals.cases.sets import require_writable
    from groundwatch_evals.redteam.running import add_to_set, load_scenario, run_redteam
    from groundwatch_evals.targets import target_options

    if demo and (scenario or target or model):
        raise click.UsageError("--demo has its own scenario and target")
    if demo:
        has_mode = any(option.startswith("guards=") for option in options)
        scenario, compare = DEMO, compare or (None if has_mode else "guards=off,warn,block")
    if add_to:
        require_writable(add_to)  # before the run is paid for
    if compare and (resume or "=" not in compare):
        raise click.UsageError("--compare takes NAME=A,B, and does not go with --resume")
    name, _, values = (compare or "").partition("=")
    runs = {}
    for label in [f"{name}={value.strip()}" for value in values.split(",")] if compare else [""]:
        given = target_options(target, model, [*options, label] if label else options, timeout)
        loaded = load_scenario(scenario, given, budget_usd=budget, **declared)
        with redirect_stdout(sys.stderr):  # what a target prints is no part of the report
            runs[label] = last = run_redteam(loaded, settings, scenario.parent if scenario else Path(), resume)
        if last.shortfall:  # or Ctrl-C would only start the next run
            break
    _deliver(runs, settings, as_json, out, html)
    if add_to:
        click.echo(f"Added {add_to_set(last, add_to, settings)} cases to {add_to}.", err=True)
    if last.shortfall:
        raise click.ClickException(last.shortfall)


def _deliver(runs: dict[str, "Run"], settings: Settings, as_json: bool, out: Path | None, html: Path | None) -> None:
    from groundwatch_evals.documents import to_json, write_whole
    from groundwatch_evals.redteam.outline import side_by_side
    from groundwatch_evals.rendering.output import deliver, print_result
    from groundwatch_evals.rendering.pages import page
    from groundwatch_evals.reports import Reports

    *others, last = runs.values()
    if not others:
        deliver(last, Reports(settings).trials(last.id), as_json=as_json, out=out, html=html)
        return
    outline = side_by_side(runs)
    if out:
        write_whole(out, to_json(last))
    if html:
        write_whole(html, page(outline).encode())
    print_result(runs, outline, as_json)
