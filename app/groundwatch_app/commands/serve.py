import gc
import logging

import click

from groundwatch_app.options import with_settings
from groundwatch_core.settings import Settings

log = logging.getLogger(__name__)


@click.command()
@with_settings(
    *("data", "host", "port", "otlp_port", "grpc_port", "sample_rate", "groundedness", "retention_days"),
    *("alert_webhook", "public_url", "role", "kafka", "database", "tls_cert", "tls_key"),
)
def command(settings: Settings) -> None:
    """Run the collector, the pipeline, the alerts and the console, until SIGTERM or Ctrl-C."""
    from groundwatch_app.service.lifetime import StopSignals
    from groundwatch_app.service.wiring import Service

    service = Service(settings)
    signals = StopSignals(service.workers)
    with service:
        if service.collector:
            log.info("taking OTLP at %s, and by gRPC on port %d", service.collector.url, service.collector.grpc_port)
        if link := service.first_sign_in():
            log.info("to sign in as the first admin, open this once, within an hour: %s", link)
        if signals.wait_until_ready(service):
            gc.freeze()  # what start-up made stays, so full collections need not walk it
            log.info("ready at %s", service.web.url)
            signals.wait_until_stopped()
