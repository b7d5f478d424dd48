"""Codex, which has logged a call by the time that a hook sees it. The call may be a script of many."""

import glob
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from tracekit.hooks.event import Event
from tracekit.hooks.tail import Tail
from tracekit.importers.builder import TraceBuilder
from tracekit.importers.codex.threads import Header, Thread, header_of
from tracekit.importers.fields import Record, path_of
from tracekit.importers.log import Log, Reading, merged
from tracekit.importers.tools import Toolbox
from tracekit.model import Action, ToolCall


class Codex:
    decision: Literal["ask", "deny"] = "deny"  # it runs a call that a hook asks about

    def __init__(self, log: Log) -> None:
        """A fork or an undo starts a file that points into an earlier one."""
        own = header_of(log, log.head(3))
        threads, wanted = {own.thread: [own]}, [own.base]
        seen = set()
        for thread in wanted:
            if thread and thread not in seen:
                seen.add(thread)
                threads[thread] = files_of(thread, log.path) or threads.get(thread, [])
                wanted += [header.base for header in threads[thread]]
        earlier = list(takewhile(lambda header: header.log.path != log.path, threads[own.thread]))
        self._thread = Thread(Reading([]), (earlier or [own])[0], threads)
        for row in merged([header.log for header in earlier]):
            self._thread.follow(*row)

    def take(self, log: Log, rows: Iterable[tuple[int, Record]]) -> None:
        for line, row in rows:
            self._thread.follow(log, line, row)

    def builders(self) -> list[TraceBuilder]:
        return [self._thread.out]

    def pending(self, event: Event) -> list[ToolCall]:
        out, key = self._thread.out, event.text("tool_use_id")
        earlier = list(takewhile(lambda other: other.tool_call_id != key, out.trace.tool_calls))
        # The event leaves out the folder that a command is to run in, and the log has it.
        logged = {a.command: a for other in out.trace.tool_calls for a in other.actions if a.command and not a.outcome}
        actions = [logged.get(action.command or "", action) for action in _actions(event)]
        if earlier and key not in out.tool_calls:  # of the script that makes the call, only a part has run
            earlier[-1] = replace(earlier[-1], actions=[action for action in earlier[-1].actions if action.outcome])
        return [*earlier, ToolCall(key, 0, event.text("tool_name"), actions, may_have_asked=out.may_ask)]


def _actions(event: Event) -> list[Action]:
    """For hooks Codex calls any shell Bash, and a patch a command."""
    toolbox, name, arguments = Toolbox(), event.text("tool_name"), event.fields.get("tool_input")
    toolbox.cwd = path_of(event.cwd)
    if name == "apply_patch" and isinstance(arguments, dict):
        arguments = arguments.get("command", arguments)
    return toolbox.actions("shell" if name == "Bash" else name, arguments)


def files_of(thread: str, near: str) -> list[Header]:
    """A thread's files in their order, from the folder of sessions that holds the log `near`."""
    root = next((folder for folder in Path(near).parents if folder.name == "sessions"), Path(near).parent)
    logs = [Tail(str(path)).log for path in root.rglob(f"*{glob.escape(thread)}*.jsonl")]
    headers = (header_of(log, head) for log in logs if (head := log.head(3)))
    return sorted((header for header in headers if header.thread == thread), key=lambda header: header.order)
