"""Starting a process's roles in order, and stopping them so that nothing is lost."""

import gc
import time
from contextlib import ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING, Self, get_args

from fastapi import FastAPI
from prometheus_client import REGISTRY, CollectorRegistry

from groundwatch_app.service.baton import Baton
from groundwatch_app.service.leadership import RENEW_SECONDS, Leadership
from groundwatch_app.service.topology import check_roles, on_one_host
from groundwatch_app.service.web import base_app
from groundwatch_app.service.workers import Workers
from groundwatch_core.memory import return_freed_memory
from groundwatch_core.serving import HttpServer, check_listening
from groundwatch_core.settings import Settings
from groundwatch_core.settings.service import Role
from groundwatch_core.store import open_store
from groundwatch_core.stream import Stream
from groundwatch_core.stream.opening import open_stream

if TYPE_CHECKING:
    from groundwatch_app.service.storing import TurnsStage
    from groundwatch_collector import Collector
    from groundwatch_processors.privacy import Pseudonymiser

_TICK_SECONDS = 2
_BATON_SECONDS = 1
_YOUNG_GARBAGE_SECONDS, _OLD_GARBAGE_SECONDS = 10, 120


def _free_garbage(generation: int) -> None:
    """Python collects by the count of objects, and the jobs leave few cycles that each hold large arrays."""
    gc.collect(generation)
    return_freed_memory()


class Service:
    """Runs inside a `with` block. Each role imports its own parts, so that a process holds only what it runs."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # While one stage waits for a server, another may as well work.
        self.workers = Workers(Baton(0 if settings.kafka or settings.database else _BATON_SECONDS))
        self.collector: Collector | None = None
        self._roles = set(settings.role or get_args(Role))
        self._storing: list[TurnsStage] = []
        self._started = False
        self._registry = CollectorRegistry()
        self._registry.register(REGISTRY)

    def __enter__(self) -> Self:
        check_roles(self.settings)
        check_listening(self.settings)
        with ExitStack() as self._resources:
            self._resources.enter_context(on_one_host(self.settings))
            self.store = self._resources.enter_context(open_store(self.settings))
            app = base_app(self.settings, self._registry, self.is_ready)
            if "console" in self._roles:
                self._add_console(app)
            self.web = HttpServer(app, self.settings, self.settings.port, "--port")
            self.web.start()
            self._resources.callback(self.web.stop)
            with ExitStack() as self._running:
                self._running.callback(self._drain)
                self.workers.every(_YOUNG_GARBAGE_SECONDS, "garbage", lambda _: _free_garbage(1))
                self.workers.every(_OLD_GARBAGE_SECONDS, "old garbage", lambda _: _free_garbage(2))
                if "collector" in self._roles:
                    self._start_collector()
                if "signals" in self._roles or "processor" in self._roles:
                    self._start_stages()
                if "alerts" in self._roles:
                    self.start_alerts()
                self._running = self._running.pop_all()
            self._resources = self._resources.pop_all()
        self._started = True
        return self

    def __exit__(self, *_: object) -> None:
        with self._resources:
            self._running.close()
        if self.workers.failure:
            raise self.workers.failure

    def is_ready(self) -> bool:
        loaded = all(stage.loaded.is_set() for stage in self._storing)
        return self._started and loaded and not self.workers.stopping.is_set()

    def first_sign_in(self, page: str = "/") -> str | None:
        """A one-time link for the first admin, until somebody has signed in."""
        from groundwatch_app.console.accounts import sign_in_link
        from groundwatch_core.store.users import Users

        # A sign-on proxy might know another person by the system user's name.
        offered = "console" in self._roles and not self.settings.sso_header
        code = Users(self.store.database).first_link() if offered else None
        return code and sign_in_link(self.settings.model_copy(update={"port": self.web.port}), code, page)

    @cached_property
    def stream(self) -> Stream:
        return self._resources.enter_context(closing(open_stream(self.settings, self.store.keys, self.store.id)))

    @cached_property
    def _pseudonymiser(self) -> "Pseudonymiser":
        from groundwatch_processors.privacy import Pseudonymiser

        return Pseudonymiser(self.store.keys, self.settings)

    def _drain(self) -> None:
        self.workers.deadline = min(self.workers.deadline, time.monotonic() + self.settings.drain_seconds)
        self.workers.stopping.set()
        self.workers.join()

    def _start_collector(self) -> None:
        from groundwatch_collector import Collector

        self.collector = Collector(self.stream, self.settings)
        self.collector.start()
        self._running.callback(self.collector.stop)
        self.workers.watch(_TICK_SECONDS, "collector", self.collector.check)

    def _start_stages(self) -> None:
        from groundwatch_app.service.assembling import AssembleStage
        from groundwatch_app.service.storing import RecordStage, ScoreStage

        stream, workers, store, settings = self.stream, self.workers, self.store, self.settings
        # With replicas, the others carry on, so a stopping process only finishes the batch in hand.
        drains = not settings.kafka and {"collector", "processor"} <= self._roles
        spans_ended = (lambda: True) if drains else None  # the collector stops before the stages are told to
        turns_ended = (lambda: not workers.is_running(AssembleStage.name)) if drains else None
        if "processor" in self._roles:
            assemble = AssembleStage(stream, workers, settings, input_ended=spans_ended)
            workers.start(assemble.name, assemble.run)
            workers.every(min(60, settings.retention_seconds), "expire", lambda _: store.expire_text(serving=True))
        for role, kind in (("processor", RecordStage), ("signals", ScoreStage)):
            if role in self._roles:
                stage = kind(stream, workers, store, settings, self._pseudonymiser, input_ended=turns_ended)
                self._storing.append(stage)
                workers.start(stage.name, stage.run)

    def start_alerts(self) -> None:
        from groundwatch_alerts.gauges import AlertGauges
        from groundwatch_alerts.job import AlertsJob
        from groundwatch_alerts.metrics import RecentRates, TotalsCollector
        from groundwatch_app.console.comparing import ComparingJob
        from groundwatch_app.console.summing import RollupJob
        from groundwatch_app.drift import drift_job
        from groundwatch_evals.metrics import EvalCollector
        from groundwatch_signals.drift.results import DriftCollector

        store, settings = self.store, self.settings
        leadership = Leadership(store, settings)
        self._resources.callback(leadership.resign)
        leadership.renew(time.time())
        self.workers.every(RENEW_SECONDS, "lease", leadership.renew)
        rates = RecentRates(store)
        leadership.collectors += [TotalsCollector(store), rates, AlertGauges(store, settings)]
        leadership.collectors += [DriftCollector(store), EvalCollector(store)]
        detecting, comparing = AlertsJob(store, settings), ComparingJob(store, self.workers.stopping.is_set)

        def detect(now: float) -> None:
            detecting.tick(now)
            comparing.tick(now)  # after it, to reuse the busy hours that it has counted and saved

        ticks = {
            "rates": rates.tick,
            "rollups": RollupJob(store, self.workers.stopping.is_set).tick,
            "alerts": detect,
            "drift": drift_job(store, settings).tick,
        }
        for name, tick in ticks.items():
            self.workers.every(_TICK_SECONDS, name, leadership.only_leading(self.workers.baton.held()(tick)))
        self._registry.register(leadership)

    def _add_console(self, app: FastAPI) -> None:
        from groundwatch_app.console.mounting import mount_console
        from groundwatch_app.console.visit import Parts
        from groundwatch_app.pipeline import make_recorder
        from groundwatch_app.service.feedback import feedback_router

        app.include_router(
            feedback_router(make_recorder(self.store, self.settings, self._pseudonymiser), self.settings)
        )
        mount_console(app, Parts(self.store, self.settings, self._pseudonymiser))
