import click

from groundwatch_app.options import with_settings
from groundwatch_core.errors import UnavailableError
from groundwatch_core.settings import Settings


@click.command()
@click.option("--user", help="A user's id, as the application sent it.")
@click.option("--conversation", help="A conversation's id, as the application sent it.")
@click.option("--service", help="The service that sent it. Needed if several have that id.")
@with_settings("data", "database")
def command(user: str | None, conversation: str | None, service: str | None, settings: Settings) -> None:
    """Erase a user or a conversation from the store and from eval cases, for good. The service may be running."""
    from groundwatch_app.erasing import erase
    from groundwatch_core.store import open_store

    with open_store(settings, create=False) as store:
        erased = erase(store, settings, user=user, conversation=conversation, service=service)
    click.echo(erased.summary)
    if erased.unreachable:
        raise UnavailableError(
            "these eval sets could not be checked; put each back, or an empty file if it is deleted, and erase again: "
            + ", ".join(erased.unreachable)
        )
