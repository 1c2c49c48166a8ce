"""What every reader needs: errors that name the file, and several files in their order."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cogradar import CogradarError
from cogradar_recordings.samples import RecordingError


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """The readers of other people's formats fail in too many ways to list."""
    try:
        yield
    except CogradarError as error:
        raise RecordingError(f"{path}: {error}") from None
    except KeyError as error:
        raise RecordingError(f"{path}: it lacks {error}") from None
    except Exception as error:
        cause = (
            getattr(error, "strerror", None)
            or f"it is damaged, or not what its name says ({error})"
        )
        raise RecordingError(f"{getattr(error, 'filename', None) or path}: {cause}") from None


def in_order(paths: Sequence[Path]) -> list[Path]:
    """As given, except that a shell's `ch*` puts ch10 before ch2."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise RecordingError("a file is named twice")
    names = list(map(str, paths))
    if names in (sorted(names), sorted(names, key=lambda name: re.sub(r"[\W_]", "", name).lower())):
        return sorted(
            paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path).lower())
        )
    return list(paths)
