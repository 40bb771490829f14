"""`groundwatch cases`."""

import time
from pathlib import Path

import click

from groundwatch_app.options import FILE, json_option, with_settings
from groundwatch_core.settings import Settings
from groundwatch_signals.catalogue import SIGNALS

set_argument = click.argument("path", metavar="SET", type=FILE)
service_option = click.option("--service", help="Only this service's turns.")


@click.group()
def command() -> None:
    """Build and check eval sets."""


@command.command()
@set_argument
@click.option("--sample", is_flag=True, help="A random sample of the stored turns.")
@click.option("--signal", type=click.Choice(SIGNALS, False), help="Turns that raised a signal, or were rated badly.")
@click.option("--alert", metavar="ID", help="The failures behind an alert, or behind the `latest`.")
@click.option("--turn", metavar="ID", help="One turn.")
@service_option
@click.option("--since", help="A time, or an age such as 7d.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="Most cases to add.")
@click.option("--tag", "tags", multiple=True, help="A tag for the new cases.")
@click.option("--reserve", type=click.FloatRange(0, 1), default=0.0, help="Share of the new cases to hold back.")
@with_settings("data", "database")
def add(
    settings: Settings,
    path: Path,
    sample: bool,
    signal: str | None,
    alert: str | None,
    turn: str | None,
    service: str | None,
    since: str | None,
    limit: int,
    tags: tuple[str, ...],
    reserve: float,
) -> None:
    """Add stored turns to SET, a .jsonl file: pseudonymised, audited, and without near-duplicates."""
    from groundwatch_core.store import open_store
    from groundwatch_core.times import parse_moment
    from groundwatch_evals.cases import harvest

    if sum(map(bool, (sample, signal, alert, turn))) != 1:
        raise click.UsageError("give one of --sample, --signal, --alert and --turn")
    with open_store(settings, create=False) as store:
        store.expire_text()
        if turn:
            case = harvest.add_turn(store, turn, path, tags=tags)
            added = harvest.Added([case] if case else [], int(case is None))
        else:
            selection = harvest.behind_alert(store, alert) if alert else harvest.Selection(signal, service)
            if since:
                selection = selection._replace(start=parse_moment(since, time.time()))
            added = harvest.add_selection(store, path, selection, limit=limit, tags=tags, reserve=reserve)
    if added.cases or added.duplicates:
        click.echo(f"Added {len(added.cases):,} cases to {path}; left out {added.duplicates:,} near-duplicates.")
    else:
        click.echo("Added nothing: no such turn has stored text. Only sampled conversations keep theirs.")


@command.command()
@set_argument
@click.option("--prompt", "prompts", type=FILE, multiple=True, help="A prompt that should hold none of the cases.")
@service_option
@click.option("--since", default="7d", show_default=True, help="Which production questions to look for topics in.")
@click.option("--strict", is_flag=True, help="Exit 1 if a case is unreviewed or in a prompt, or a topic has no case.")
@json_option
@with_settings("data", "database")
def check(
    settings: Settings,
    path: Path,
    prompts: tuple[Path, ...],
    service: str | None,
    since: str,
    strict: bool,
    as_json: bool,
) -> None:
    """Report SET's mix, unreviewed cases, cases in the prompt, and production topics with no case."""
    from groundwatch_core.times import parse_moment
    from groundwatch_evals.cases.check import check_set
    from groundwatch_evals.cases.sets import read_set, today
    from groundwatch_evals.documents import read_text
    from groundwatch_evals.rendering.output import print_result
    from groundwatch_evals.rendering.runs import health_outline

    case_set, start, questions = read_set(path), parse_moment(since, time.time()), []
    if settings.has_store:
        from groundwatch_core.store import open_store
        from groundwatch_evals.cases.harvest import production_questions

        with open_store(settings) as store:
            store.expire_text()
            questions = production_questions(store, service, start)
    health = check_set(case_set, today(), {str(prompt): read_text(prompt) for prompt in prompts}, questions)
    print_result(health, health_outline(health), as_json)
    raise SystemExit(int(strict and health.has_findings))


@command.command()
@set_argument
@click.argument("ids", nargs=-1)
@click.option("--all", "every_case", is_flag=True, help="Every case of the set.")
def review(path: Path, ids: tuple[str, ...], every_case: bool) -> None:
    """Record that these cases of SET were found still right today."""
    from groundwatch_evals.cases.sets import mark_reviewed

    if bool(ids) == every_case:
        raise click.UsageError("give the ids of cases, or --all")
    click.echo(f"Marked {mark_reviewed(path, ids or None):,} cases as reviewed.")


@command.command()
@set_argument
@click.option("--share", type=click.FloatRange(0, 1), default=0.2, show_default=True, help="Share to hold back.")
def reserve(path: Path, share: float) -> None:
    """Hold back random cases of SET, so that nobody tunes to them."""
    from groundwatch_evals.cases.sets import reserve_share

    click.echo(f"Reserved {reserve_share(path, share):,} more cases.")


@command.command()
@set_argument
def convert(path: Path) -> None:
    """Print SET as JSON Lines."""
    from groundwatch_evals.cases.sets import read_set
    from groundwatch_evals.documents import to_lines

    click.echo(to_lines(read_set(path).cases), nl=False)
