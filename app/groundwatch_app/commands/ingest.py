import click

from groundwatch_app.options import with_settings
from groundwatch_core.settings import Settings


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--service", help="Service name for conversation logs that have none.")
@with_settings("data", "database", "sample_rate", "groundedness", "date_order")
def command(files: tuple[str, ...], service: str | None, settings: Settings) -> None:
    """Read saved OTLP requests or conversation logs into the store. Reading a file again changes nothing.

    A bad row is reported and the rest are still stored; the exit code is then 2.
    """
    import time

    import msgspec
    from tqdm import tqdm

    from groundwatch_app.batches import BadRows, batched
    from groundwatch_app.pipeline import Scoring, make_recorder
    from groundwatch_core.errors import InputError
    from groundwatch_core.records import Turn
    from groundwatch_core.store import open_store
    from groundwatch_processors.inputs import read_inputs
    from groundwatch_processors.privacy import Pseudonymiser

    bad_rows, unreadable, read, new = BadRows(), None, 0, 0
    with (
        open_store(settings) as store,
        tqdm(desc="Reading", unit=" records", delay=1, mininterval=1) as reading,
        tqdm(desc="Storing", unit=" turns", delay=1, mininterval=1, position=0) as storing,
    ):
        store.expire_text()
        pseudonymiser = Pseudonymiser(store.keys, settings)
        pseudonymiser.load()
        recorder, scoring = make_recorder(store, settings, pseudonymiser), Scoring(store, settings, pseudonymiser)
        read_items = read_inputs(files, settings, store.keys, bad_rows.report, service=service, on_read=reading.update)
        try:
            for items in batched(read_items, settings, lambda item: len(msgspec.msgpack.encode(item))):
                reading.close()
                turns = sorted((item for item in items if isinstance(item, Turn)), key=lambda turn: turn.time)
                new += recorder.record(items, time.time())
                scoring.save(scoring.score(scoring.unscored(turns)))
                read += len(turns)
                storing.update(len(turns))
        except InputError as error:
            unreadable = error
        scoring.close(finish=True)
    click.echo(f"Read {read:,} turns; {new:,} were new.", err=True)
    if unreadable:
        raise unreadable
    bad_rows.raise_if_any()
