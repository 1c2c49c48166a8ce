"""A run's records, kept so that memory does not grow with the run's length."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from cogradar_simulator.run import Record

_IN_MEMORY_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Spool:
    """It may be read again and again, but by one reader at a time."""

    file: IO[bytes]
    count: int

    def __iter__(self) -> Iterator[Record]:
        self.file.seek(0)
        return (pickle.load(self.file) for _ in range(self.count))


@contextmanager
def spooled(records: Iterable[Record]) -> Iterator[Spool]:
    """Play a run to its end before anything is judged, which would disturb its pace and latency.

    A long run goes to a temporary file that has no name.
    """
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        count = 0
        for record in records:
            pickle.dump(record, file)
            count += 1
        yield Spool(file, count)
