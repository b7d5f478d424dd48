"""Sorts the rows of a family of Claude Code logs into runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from tracekit.importers.claude_code.side_calls import SideCalls
from tracekit.importers.claude_code.stream import Stream, began, is_stream
from tracekit.importers.claude_code.thread import Thread
from tracekit.importers.claude_code.totals import RunningTotals
from tracekit.importers.content import flatten
from tracekit.importers.fields import Record, fingerprint, moment, string
from tracekit.importers.log import BAD_SHAPE, Log, Reading, merged
from tracekit.model import Run, Trace

CLIENT = "claude_code"
_ROWS = frozenset({"user", "assistant", "attachment", "system", "api-request-shape"})
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle"}
_IGNORED = frozenset(
    """
    summary file-history-snapshot file-history-delta queue-operation last-prompt mode agent-name agent-color
    agent-setting bridge-session pr-link frame-link api-request api-request-blob api-request-route atis-latch
    tools-used call-started continued-in tag worktree-state attribution-snapshot
    """.split()
)


def read(reading: Reading) -> Iterator[Trace]:
    streams = [log for log in reading.logs if is_stream(log)]
    logs = [log for log in reading.logs if log not in streams]
    family = reading.follow(sorted(logs, key=_order) if len(logs) > 1 else logs, lambda: Family(reading))
    return family.finish(streams)


def _order(log: Log) -> tuple[bool, datetime]:
    """Subagents' own files come before the progress records that echo them, and earlier pieces before later."""
    first = log.first(lambda row: "uuid" in row)
    return not first.get("isSidechain"), moment(first.get("timestamp")) or datetime.max


class Family:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.threads: dict[str, Thread] = {}
        self.inline: dict[str, Thread] = {}  # the rows of 1.0 sidechains, which only the uuid tree tells apart
        self.side_calls = SideCalls()
        self.totals = RunningTotals()
        self.titles: dict[tuple[str, str], str] = {}
        self.sessions: dict[str, str] = {}  # the latest session of each log, for rows that name none
        self.unknown: set[str] = set()

    def follow(self, log: Log, line: int, row: Record) -> None:
        try:
            self._take(log, line, row)
        except BAD_SHAPE as error:
            log.report_shape(line, error)

    def finish(self, streams: Sequence[Log] = ()) -> Iterator[Trace]:
        self._read_streams(streams)
        for session, file in self.side_calls.sessions.items():
            self._main(session).out.at(file, 0, None)
        self._link()
        self._mark_copies()
        for run_id, thread in self.threads.items():
            titles = (self.titles.get((run_id, kind)) for kind in _TITLES)
            thread.out.run.title = next(filter(None, titles), thread.out.run.title)
            self.side_calls.add_to(thread)
        self.totals.add_remainders(self.threads)
        return (thread.out.finish() for thread in self.threads.values() if thread.out.trace.calls or thread.spoke)

    def _read_streams(self, logs: Sequence[Log]) -> None:
        """A transcript holds all that its session's stream does, except in versions that log no running total."""
        told = {session for session, thread in self.threads.items() if thread.has_own_rows}
        totalled = self.totals.sessions()
        streams: defaultdict[str, Stream] = defaultdict(Stream)
        for log, line, event in merged(sorted(logs, key=began)):
            session = string(event.get("session_id"))
            try:
                row = streams[session].row(event) if session else None
                if row and session not in (totalled if row["type"] == "cost-state" else told):
                    self._take(log, line, row | {"sessionId": session})
            except BAD_SHAPE as error:
                log.report_shape(line, error)

    def _take(self, log: Log, line: int, row: Record) -> None:
        kind = row.get("type")
        if kind in _IGNORED or (kind == "progress" and row["data"].get("type") != "agent_progress"):
            return
        session = self.sessions[log.path] = string(row.get("sessionId")) or self.sessions.get(log.path) or log.name
        if (agent := row.get("agentId")) == "model-calls":
            self.side_calls.take(session, log.path, line, row)
        elif kind in _ROWS:
            thread = self._subagent(session, row) if agent or row.get("isSidechain") else self._main(session)
            thread.has_own_rows = True
            thread.take(log.path, line, row)
            self.totals.saw(session, thread)
        elif kind == "progress":
            self._progress(session, log, line, row)
        elif kind == "cost-state":
            self.totals.take(self._main(session), log.path, line, row)
        elif kind == "permission-mode":
            self._main(session).set_mode(row.get("permissionMode"))
        elif kind in _TITLES:
            self.titles[session, kind] = string(row.get(_TITLES[kind])) or ""
        elif (name := str(kind)[:60]) not in self.unknown:
            self.unknown.add(name)
            log.report(line, "unknown_record", f"records of type {name!r} are kept but not read", loss=False)

    def _main(self, session: str) -> Thread:
        if session not in self.threads:
            self.threads[session] = Thread(self.reading.builder(Run(session, CLIENT)), session)
        return self.threads[session]

    def _agent(self, session: str, agent: str) -> Thread:
        run_id = _agent_run_id(session, agent)
        if run_id not in self.threads:
            self.threads[run_id] = Thread(self.reading.builder(Run(run_id, CLIENT, session, "subagent")), session)
        return self.threads[run_id]

    def _subagent(self, session: str, row: Record) -> Thread:
        if agent := string(row.get("agentId")):
            return self._agent(session, agent)
        uuid = str(row.get("uuid"))
        thread = self.inline.get(row.get("parentUuid") or row.get("logicalParentUuid") or "")
        if thread is None:
            thread = self._agent(session, uuid[:13])
            brief = flatten(row.get("message", {}).get("content"))[0]
            if spawn := self._main(session).briefs.get(fingerprint(brief)):
                spawn.child_run_id = thread.out.run.run_id
        self.inline[uuid] = thread
        return thread

    def _progress(self, session: str, log: Log, line: int, row: Record) -> None:
        data = row["data"]
        thread = self._agent(session, string(data.get("agentId")) or str(row.get("parentToolUseID"))[-12:])
        if spawn := self._main(session).out.tool_calls.get(row.get("parentToolUseID") or ""):
            spawn.child_run_id = thread.out.run.run_id
        nested = {"cwd": row.get("cwd"), "timestamp": row.get("timestamp"), **data["message"]}
        if not thread.has_own_rows or (
            nested["type"] == "assistant" and not thread.calls.knows(nested["message"]["id"])
        ):
            thread.take(log.path, line, nested)

    def _link(self) -> None:
        for thread in self.threads.values():
            run = thread.out.run
            for agent, spawn in thread.spawns.items():
                spawn.child_run_id = _agent_run_id(thread.session, agent)
                child = self.threads.get(spawn.child_run_id)
                if child and child is not thread and child.out.run.run_id != run.parent_run_id:
                    child.out.run.parent_run_id = run.run_id

    def _mark_copies(self) -> None:
        """A copy stays billed to the run that holds it while the log that it came from is missing."""
        mains = [thread for thread in self.threads.values() if thread.out.run.relation != "subagent"]
        logged = {main.session: {call.call_id: call for call in main.out.trace.calls} for main in mains}
        made = {call_id for main in mains for call_id in logged[main.session] if call_id not in main.calls.copied}
        for thread in self.threads.values():
            if thread.out.run.relation == "subagent":
                thread.calls.inherit_replayed(logged.get(thread.session, {}))
            else:
                thread.calls.inherit(made)


def _agent_run_id(session: str, agent: str) -> str:
    """Early agent ids are seven hex digits, too few to stand alone."""
    return f"agent-{agent}.{session[:8]}"
