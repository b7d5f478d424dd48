"""Claude Code, which writes its log up to a second late."""

from collections.abc import Iterable
from typing import Literal

from tracekit.hooks.event import Event
from tracekit.importers.builder import TraceBuilder
from tracekit.importers.claude_code.sessions import Family
from tracekit.importers.claude_code.thread import NO_PROMPTS
from tracekit.importers.fields import Record, path_of
from tracekit.importers.log import Log, Reading
from tracekit.importers.texts import Texts
from tracekit.importers.tools import Toolbox
from tracekit.model import ToolCall

_MAX_UNLOGGED = 20


class ClaudeCode(Family):
    decision: Literal["ask", "deny"] = "ask"

    def __init__(self, texts: type[Texts] = Texts) -> None:
        super().__init__(Reading([], texts))
        self._unlogged: dict[str, ToolCall] = {}  # calls that a hook has seen, until the log has their results

    def take(self, log: Log, rows: Iterable[tuple[int, Record]]) -> None:
        for line, row in rows:
            self.follow(log, line, row)
        for out in self.builders():
            answered = [key for key in self._unlogged if key in out.tool_calls and out.tool_calls[key].result_seq]
            for key in answered:
                del self._unlogged[key]

    def builders(self) -> list[TraceBuilder]:
        return [thread.out for thread in self.threads.values()]

    def pending(self, event: Event) -> list[ToolCall]:
        toolbox, name, key = Toolbox(), event.text("tool_name"), event.text("tool_use_id")
        toolbox.cwd = path_of(event.cwd)
        call = ToolCall(key, 0, name, toolbox.actions(name, event.fields.get("tool_input")))
        call.may_have_asked = event.text("permission_mode") not in NO_PROMPTS
        logged = {other.tool_call_id: other for out in self.builders() for other in out.trace.tool_calls}
        earlier = [other for other in (logged | self._unlogged).values() if other.tool_call_id != key]
        earlier = [other for other in earlier if other.result_seq or other.tool_call_id in self._unlogged]
        if key:
            self._unlogged = dict([*self._unlogged.items(), (key, call)][-_MAX_UNLOGGED:])
        return [*earlier, call]
