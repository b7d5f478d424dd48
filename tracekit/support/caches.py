"""For the pickled states of growing logs: only the code that wrote one reads it, and not for long."""

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

_KEPT_SECONDS = 2 * 24 * 3600


@cache
def version() -> bytes:
    """A cache's first line."""
    return f"{sys.hexversion} {_changed(str(Path(__file__).parents[1]))}\n".encode()


def _changed(folder: str) -> int:
    """An install or a checkout writes files anew, which dates their folders."""
    inner = (entry.path for entry in os.scandir(folder) if entry.name[0] != "_" and entry.is_dir())
    return max([os.stat(folder).st_ctime_ns, *map(_changed, inner)])


def is_recent(path: str | Path) -> bool:
    with suppress(OSError):
        return os.path.getmtime(path) > time.time() - _KEPT_SECONDS
    return False


def prune(files: Iterable[Path]) -> None:
    """Delete the old ones, and the folders that this leaves empty."""
    for path in files:
        if not is_recent(path):
            with suppress(OSError):
                path.unlink()
                path.parent.rmdir()
