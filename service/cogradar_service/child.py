"""A service in a process of its own, which cannot outlive its parent."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cogradar import CogradarError, ModelStore


@contextmanager
def running_service(model_folders: Sequence[Path] = (), port: int = 0) -> Iterator[str]:
    """Start a service on a loopback port, by default any free one, and yield its URL."""
    ModelStore(model_folders)  # Refuse a missing folder here, not in the child.
    command = [sys.executable, "-P", "-m", __name__, str(port), *map(str, model_folders)]
    # In a session of its own, the child does not hear Ctrl-C; it ends when its stdin closes.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as child:
        try:
            assert child.stdout is not None
            if not (line := child.stdout.readline().strip()).startswith("http://"):
                raise CogradarError(line or "the service did not start; its message is above")
            yield line
        finally:
            child.kill()


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def _main() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    from cogradar_service.app import create_app
    from cogradar_service.server import listen, serve
    from cogradar_service.settings import Settings

    app = create_app(ModelStore(sys.argv[2:]))
    try:
        listener, url = listen("127.0.0.1", int(sys.argv[1]))
    except CogradarError as refusal:
        print(refusal, flush=True)
        return
    print(url, flush=True)
    serve(app, listener, Settings())


if __name__ == "__main__":
    _main()
