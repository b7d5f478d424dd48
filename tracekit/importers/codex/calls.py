"""Finds a Codex thread's calls. Usage is logged after what a call wrote, and sometimes after the tool's output too."""

from collections import Counter
from contextlib import suppress
from typing import Any

from tracekit.cost.pricing.self_hosted import routed
from tracekit.importers.builder import TraceBuilder
from tracekit.importers.fields import Record, count, digest, moment, string
from tracekit.importers.usage import inclusive_usage
from tracekit.model import Call, Limit, Usage


def codex_usage(usage: Record) -> Usage:
    keys = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
    return inclusive_usage(*map(usage.get, keys))


def _limits(report: Record) -> tuple[Limit, ...]:
    name, plan, limits = string(report.get("limit_id")), string(report.get("plan_type")), []
    windows: list[Any] = [report.get("primary"), report.get("secondary")]
    for window in filter(None, windows):
        with suppress(ValueError, TypeError, KeyError):
            used, minutes = float(window["used_percent"]), count(window.get("window_minutes"))
            limits.append(Limit(name, plan, minutes or None, used, moment(window.get("resets_at"))))
    return tuple(limits)


class Calls:
    def __init__(self, out: TraceBuilder) -> None:
        self.out = out
        self.model: str | None = None
        self.server: str | None = None  # the user's own, if the model runs there
        self.tier = "standard"
        self.effort: str | None = None
        self.current: Call | None = None
        self.has_own = False
        self._wrote = False  # the current call has output
        self._answered = False  # input has followed it
        self._metered = False  # this log carries usage
        self._total: object = None
        self._twin: Usage | None = None  # a usage record whose token_count has not come yet
        self._ids: Counter[str] = Counter()
        self._counted_in: dict[str, str] = {}  # the file of each token_count, by its call's id
        self._report: object = None  # the latest of the rate limits, which most calls repeat
        self._limits: tuple[Limit, ...] = ()

    def _begin(self) -> Call:
        thread = self.out.run.run_id
        call = self.current = self.out.call(f"{thread}:{self.out.seq}", self.model, None)
        call.tier, call.anonymous, call.conversation = self.tier, True, thread
        call.reasoning_effort = self.effort
        self._wrote = self._answered = False
        return call

    def output(self) -> None:
        """The model wrote something. Parallel tool calls interleave with their results until the usage comes."""
        call = self.current
        billed = call is not None and call.usage is not None
        if call is None or (billed and (self._wrote or self._answered)) or (self._answered and not self._metered):
            self._begin()
        self._wrote = True

    def input(self) -> None:
        self._answered = True

    def close(self) -> None:
        self.current = None

    def expect_usage(self) -> None:
        self._metered = True

    def record(self, payload: Record) -> None:
        call_id, usage = str(payload["response_id"]), codex_usage(payload["usage"])
        self._twin = usage
        if call_id not in self._ids:
            self._bill(call_id, usage, routed(string(payload.get("model")), self.server)).anonymous = False

    def token_count(self, info: Record) -> None:
        total, last = info["total_token_usage"], info["last_token_usage"]
        usage, repeated = codex_usage(last), total == self._total
        self._total = total
        if repeated or not usage.prompt:
            return
        twin, self._twin = self._twin, None
        if twin != usage:
            # The running total marks the call's place in its thread, and stays the same if a copy loses a line.
            call_id = f"{self.out.run.run_id}:{digest([total, last])}"
            # Another file repeats it only as a copy whose rows were rewritten, for example with ordinals.
            if self._counted_in.setdefault(call_id, self.out.file) == self.out.file:
                self._bill(call_id, usage, None)

    def rate_limits(self, report: object) -> None:
        """They come with a call's usage. A report of any other shape is passed over, since no total needs it."""
        if self.current is None or not isinstance(report, dict):
            return
        if report != self._report:
            self._report, self._limits = report, _limits(report)
        self.current.limits = self._limits or self.current.limits

    def _bill(self, call_id: str, usage: Usage, model: str | None) -> Call:
        call = self.current if self.current and self.current.usage is None else self._begin()
        self._ids[call_id] += 1
        call.call_id = call_id if self._ids[call_id] == 1 else f"{call_id}:{self._ids[call_id]}"
        call.usage, call.model, call.inherited = usage, model or call.model, self.out.inheriting
        call.logged_at, call.file, call.line = self.out.time, self.out.file, self.out.line
        self.has_own |= not call.inherited
        self._metered = True
        return call

    def summarising(self, response_id: str | None, summary: str, reply: str | None) -> Call | None:
        """Mark the call that wrote a compaction's summary, or stand an estimate in for it when it is unlogged."""
        calls = self.out.trace.calls
        last = calls[-1] if calls else None
        if last is None or (self.out.inheriting and last.purpose == "compaction"):
            return None
        before = next((call for call in reversed(calls[:-1][-5:]) if call.usage), None)
        self.close()
        if last.call_id == response_id or (response_id is None and reply and reply in summary):
            last.purpose = "compaction"
            # A model switch compacts on the old model, though the usage record names the new one.
            last.model = self.model or last.model
            return last
        anchor = last.usage or (before.usage if before else None)
        if anchor is not None and last.purpose != "compaction":
            call = self.out.call(f"{last.call_id}:summary", self.model, None, "compaction")
            call.estimate, call.conversation = Usage(anchor.output, anchor.prompt), self.out.run.run_id
        return None
