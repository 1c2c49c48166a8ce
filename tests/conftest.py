import signal

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from cogradar_service.child import running_service

# A shell's background jobs ignore Ctrl-C, and the programs that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rng():
    return np.random.default_rng(2024)


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def url():
    """A real service, in its own process."""
    with running_service() as address:
        yield address
