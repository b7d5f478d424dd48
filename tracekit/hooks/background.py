"""Work that nobody waits for. It runs in a process of its own, which outlives the hook and the client."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tracekit.hooks.event import Event
from tracekit.support import hook_failures
from tracekit.support.folder import StoreFolder

_FIELDS = ("hook_event_name", "session_id", "transcript_path", "cwd")
_FLUSH_SECONDS = 1.0  # a client writes the end of a turn, or a prompt, after it has called the hook
_LOW_PRIORITY = 10
_WINDOWS_DETACHED = 0x08000200  # no window, and a process group of its own


def start(job: str, event: Event, db: str | None) -> None:
    fields, store = {key: event.text(key) for key in _FIELDS}, StoreFolder.find(db, cwd=event.cwd)
    subprocess.Popen(  # with -P, no module of the user's project can stand in for one of ours
        [sys.executable, "-P", "-m", __name__, job, json.dumps(fields), str(store.db)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=_WINDOWS_DETACHED if os.name == "nt" else 0,
    )


def work(job: str, event: Event, db: str) -> None:
    try:
        if os.path.isfile(event.log):  # a session in which nothing was said has none
            _JOBS[job](event, db)
    except Exception as error:
        hook_failures.record(event.name, error)


def _ingest(event: Event, db: str) -> None:
    from tracekit.hooks.saved import prune
    from tracekit.ingest.discover import with_subagent_logs
    from tracekit.workspace import Workspace

    workspace, log = Workspace(db), Path(event.log)
    prune(workspace.folder)
    workspace.ingest(with_subagent_logs(log) if log.stem == event.session else _codex_logs(event))


def _codex_logs(event: Event) -> list[Path]:
    """The log, and those of its subagents that lie beside it: they name the session in their first line."""
    log, name = Path(event.log), f'"{event.session}"'.encode()

    def is_of_session(path: Path) -> bool:
        with path.open("rb") as file:
            return name in file.read(4096)

    return [log, *(path for path in sorted(log.parent.glob("rollout-*.jsonl")) if path != log and is_of_session(path))]


def _follow(event: Event, db: str) -> None:
    from tracekit.hooks.remembered import remembered

    with remembered(event, db):
        from tracekit.hooks.session import Followed

        Followed(event, db)


_JOBS = {"ingest": _ingest, "follow": _follow}

if __name__ == "__main__":
    if sys.platform != "win32" and sys.argv[1] == "ingest":
        os.nice(_LOW_PRIORITY)
    time.sleep(_FLUSH_SECONDS)
    work(sys.argv[1], Event(os.fsencode(sys.argv[2])), sys.argv[3])
