import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from groundwatch_app.service.baton import Baton
from tests.support import wait_for


def test_a_thread_that_comes_straight_back_goes_behind_one_that_waits():
    baton, order = Baton(patience=600), []

    def waiter():
        with baton.held():
            order.append("waiter")

    with ThreadPoolExecutor(1) as pool:
        with baton.held():
            pool.submit(waiter)
            wait_for(baton._next.locked, every=0.01)
            order.append("first")
        with baton.held():
            order.append("first again")
    assert order == ["first", "waiter", "first again"]


def test_a_stuck_holder_is_waited_for_only_once():
    baton, stuck, release = Baton(patience=0.3), threading.Event(), threading.Event()

    def hold():
        with baton.held():
            stuck.set()
            release.wait(600)

    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        stack.callback(release.set)
        began, holding = time.monotonic(), pool.submit(hold)
        stuck.wait()
        for _ in range(10_000):  # at 0.3 s each, the test would time out
            with baton.held():
                assert time.monotonic() - began >= 0.3
        assert not holding.done()
