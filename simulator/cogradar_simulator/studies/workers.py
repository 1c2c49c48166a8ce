"""Where the runs happen: on this machine's cores, or on a Dask cluster."""

import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from importlib.util import find_spec

from threadpoolctl import threadpool_limits

from cogradar import CogradarError
from cogradar_simulator.figures import Row
from cogradar_simulator.studies.study import Run

_CONNECT_S = 10


def measure(run: Run) -> tuple[str, Row]:
    with threadpool_limits(1):
        return run.key, run.measure()


def locally(runs: Sequence[Run], workers: int | None) -> Iterator[tuple[str, Row]]:
    context, ends_quietly = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_DFL)
    pool = ProcessPoolExecutor(workers, context, signal.signal, ends_quietly)
    try:
        for future in as_completed([pool.submit(measure, run) for run in runs]):
            yield future.result()
    except BrokenProcessPool:
        raise CogradarError(
            "a worker died, perhaps for lack of memory; run again to resume"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def on_cluster(runs: Sequence[Run], scheduler: str) -> Iterator[tuple[str, Row]]:
    """The scheduler gives the runs of a worker that dies to the others."""
    if find_spec("distributed") is None:
        raise CogradarError('a cluster needs Dask: run pip install ".[cluster]" in a clone')
    import distributed

    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise CogradarError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        futures = client.map(measure, runs, key=[f"run-{run.key}" for run in runs])
        for _, result in distributed.as_completed(futures, with_results=True):
            yield result
