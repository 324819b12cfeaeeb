"""Trials side by side, one process a core."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

from threadpoolctl import threadpool_limits

from copmht.evaluation.runs import Discovery, Retrieval
from copmht.evaluation.sample import Sample
from copmht.evaluation.study import Runner, Trial

_sample: Sample  # of a worker; sent once, not with every trial


@contextmanager
def workers(sample: Sample, jobs: int, progress: Callable[[int], None]) -> Iterator[Runner]:
    """`progress` hears how many trials are done."""
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), _start, (sample,))
    done = 0

    def run(trials: Sequence[Trial]) -> Iterator[Discovery | Retrieval]:
        nonlocal done
        for outcome in pool.map(_run, trials) if jobs > 1 else (t.run(sample) for t in trials):
            progress(done := done + 1)
            yield outcome

    try:
        with threadpool_limits(1):  # as in the workers, so that the sums agree
            yield run
    finally:
        pool.shutdown(cancel_futures=True)


def _start(sample: Sample) -> None:
    global _sample
    _sample = sample
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it with no traceback


def _run(trial: Trial) -> Discovery | Retrieval:
    return trial.run(_sample)
