"""Where the runs happen: on this machine's cores, or on a Dask cluster."""

import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from importlib.util import find_spec

from threadpoolctl import threadpool_limits

from cogradar import CogradarError
from cogradar_simulator.figures import Row
from cogradar_simulator.studies.study import Run

_CONNECT_S = 10


def measure(run: Run) -> tuple[str, Row]:
    with threadpool_limits(1):
        return run.key, run.measure()


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def locally(runs: Sequence[Run], workers: int | None) -> Iterator[tuple[str, Row]]:
    if runs:
        size = min(workers or multiprocessing.cpu_count(), len(runs))
        with multiprocessing.get_context("spawn").Pool(size, _leave_ctrl_c_to_the_parent) as pool:
            yield from pool.imap_unordered(measure, runs)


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
