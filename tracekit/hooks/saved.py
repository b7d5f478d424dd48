"""A session's state between two calls of the hook. It is only a cache: whatever does not load is read again.

It lies in the store's private folder for the run, so `forget` removes it, and no repository can bring one along.
"""

import os
import pickle
from contextlib import suppress

from tracekit.errors import TracekitError
from tracekit.hooks.event import Event
from tracekit.support import caches, hook_failures
from tracekit.support.folder import StoreFolder

_PREFIX = "hook-"


class Saved:
    def __init__(self, event: Event, db: str | None, name: str) -> None:
        self._event, self._store = event.name, StoreFolder.find(db, cwd=event.cwd)
        self._file = self._store.cache_of(event.session or event.log) / f"{_PREFIX}{name}"

    def load(self) -> object:
        with suppress(Exception), self._file.open("rb") as file:
            if file.readline() == caches.version():
                return pickle.load(file)
        return None

    def save(self, state: object) -> None:
        """Calls may run side by side. Each saves a whole state, and the next reads on from whichever came last."""
        try:
            if not self._file.parent.exists():
                self._store.create()
                self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            draft = self._file.with_suffix(f".{os.getpid()}")
            draft.write_bytes(caches.version() + pickle.dumps(state, pickle.HIGHEST_PROTOCOL))
            draft.replace(self._file)
        except (OSError, TracekitError) as error:  # the answer is right without it, only slower
            hook_failures.record(self._event, error)

    def discard(self) -> None:
        with suppress(OSError):
            self._file.unlink()

    def claim(self, name: str) -> bool:
        """True for the first of all the hooks that ask."""
        with suppress(OSError):
            self._file.with_name(f"{_PREFIX}{name}").touch(exist_ok=False)
            return True
        return False


def prune(store: StoreFolder) -> None:
    caches.prune(store.cache_of("").parent.glob(f"*/{_PREFIX}*"))
