"""Runs a subscriber for each receiver, so that one that is down delays no other."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from prometheus_client import CollectorRegistry

from stream.alerts.messages import Message, notice_message, trial_message
from stream.alerts.receivers import DeliveryError, Terminal, remote_receivers
from stream.alerts.settings import AlertSettings, Wanted
from stream.alerts.stalls import Stalls
from stream.alerts.subscriber import DeliveryMetrics, Subscriber
from stream.errors import StreamError
from stream.log import Log
from stream.tap import Tap

logger = logging.getLogger(__name__)

_STALL_CHECKS = 15  # within the time that makes a stall


@contextmanager
def delivering(
    log: Log,
    wanted: Wanted,
    settings: AlertSettings,
    registry: CollectorRegistry,
    stop: threading.Event,
    *,
    resume_terminal: bool = False,
) -> Iterator[None]:
    """Delivers while the block runs, and once more after it. A failure here sets `stop`.

    If the block fails, as it does when the tracker inside it dies, the receivers are told.
    """
    metrics, closing = DeliveryMetrics(registry), threading.Event()
    remote = [
        Subscriber(log, receiver, wanted, settings, metrics, resume=True)
        for receiver in remote_receivers(settings)
    ]
    everyone = [
        *remote,
        Subscriber(log, Terminal(), wanted, settings, metrics, resume=resume_terminal),
    ]

    def report_stalls(closing: threading.Event) -> None:
        with Tap(log, "news", "social") as inputs:
            stalls = Stalls(log, inputs, wanted.watch, settings.stall_after)
            while not closing.wait(settings.stall_after / _STALL_CHECKS):
                for notice in stalls.check():
                    _tell(everyone, notice)

    jobs: list[Callable[[threading.Event], None]] = [subscriber.run for subscriber in everyone]
    if settings.stall_after:
        jobs.append(report_stalls)
    with ThreadPoolExecutor(len(jobs), "alerts") as pool:
        running = [pool.submit(job, closing) for job in jobs]
        for job in running:
            job.add_done_callback(lambda _: stop.set())
        try:
            yield
        except Exception:
            detail = "copmht has stopped with an error. No alerts can come until it is restarted."
            _tell(remote, notice_message("tracker-stalled", wanted.watch, detail))
            raise
        finally:
            closing.set()
    for job in running:
        job.result()


def send_trial(settings: AlertSettings) -> None:
    """Tries every receiver once, and raises StreamError if any did not take the alert."""
    message, failures = trial_message(), []
    for receiver in [Terminal(), *remote_receivers(settings)]:
        try:
            receiver.send(message)
        except DeliveryError as error:
            failures.append(f"{receiver.name}: {error}")
        else:
            logger.info("The trial alert reached %s.", receiver.name)
    if failures:
        raise StreamError(f"The trial alert did not reach {'; '.join(failures)}")


def _tell(subscribers: list[Subscriber], notice: Message) -> None:
    for subscriber in subscribers:
        subscriber.tell(notice)
