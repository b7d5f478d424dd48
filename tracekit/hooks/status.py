"""Claude Code's status line: the size of the context, the cost so far, and whether the cache has expired."""

import os
import time
from datetime import UTC
from pathlib import Path

from tracekit.cost.pricing import PriceBook
from tracekit.hooks.event import Event
from tracekit.hooks.readers.claude_code import ClaudeCode
from tracekit.hooks.saved import Saved
from tracekit.hooks.tail import Tail
from tracekit.importers.texts import Texts
from tracekit.model import Call, Trace
from tracekit.support.folder import StoreFolder
from tracekit.support.wording import money, plural, tokens

_SHORT_CACHE, _LONG_CACHE = 300, 3600  # seconds


class _NoTexts(Texts):
    def keep(self, text: str) -> str:
        return ""


class Meter:
    """The importer's reading of a session's logs, with the rates that its calls have needed."""

    def __init__(self, prices: PriceBook) -> None:
        self.reader, self.prices = ClaudeCode(_NoTexts), prices
        self.tails: dict[Path, Tail] = {}

    def read(self, log: Path) -> None:
        for path in [*sorted(log.with_suffix("").rglob("*.jsonl")), log]:
            if path.is_file():
                tail = self.tails.setdefault(path, Tail(str(path)))
                self.reader.take(tail.log, tail.rows())
        for out in self.reader.builders():
            out.trace.blocks, out.trace.tool_calls, out.live, out.tool_calls = [], [], {}, {}
            for call in out.trace.calls:
                self.cost(call)

    def cost(self, call: Call) -> float | None:
        rate = self.prices.rate(call.model, call.logged_at, call.tier, call.usage.prompt) if call.usage else None
        return rate.cost(call.usage) if rate and call.usage else None


def status_line(event: Event, db: str | None) -> str:
    """It covers the session with its subagents, at the prices that `tracekit cost` uses."""
    saved, prices = Saved(event, db, "status"), _prices(StoreFolder.find(db, cwd=event.cwd))
    meter = saved.load()
    is_current = isinstance(meter, Meter) and meter.prices.fingerprint == prices.fingerprint
    if not isinstance(meter, Meter) or not is_current or any(tail.was_rewritten() for tail in meter.tails.values()):
        meter = Meter(prices)
    meter.read(Path(event.log))
    saved.save(meter)
    traces = list(meter.reader.finish())  # after saving, since it ends the reading
    main = next((trace for trace in reversed(traces) if trace.run.relation != "subagent"), None)
    turns = [call for call in main.turns if call.usage] if main else []
    if not main or not turns:
        return ""
    costs = [meter.cost(call) for trace in traces for call in trace.calls if call.usage and not call.inherited]
    return " · ".join([_context(main, turns[-1]), _cost(costs), _cache(turns, event)])


def _prices(store: StoreFolder) -> PriceBook:
    named = os.environ.get("TRACEKIT_PRICES")
    return PriceBook(Path(named) if named else store.prices if store.prices.exists() else None)


def _has_changed(main: Trace, last: Call) -> bool:
    return any(change.seq > last.seq and change.kind == "compaction" for change in main.changes[-1:])


def _context(main: Trace, last: Call) -> str:
    assert last.usage
    return "context compacted" if _has_changed(main, last) else f"context {tokens(last.usage.prompt)}"


def _cost(costs: list[float | None]) -> str:
    priced = [cost for cost in costs if cost is not None]
    unpriced = plural(len(costs) - len(priced), "unpriced call") if len(priced) < len(costs) else ""
    return " + ".join(filter(None, (money(sum(priced)) if priced else "", unpriced)))


def _cache(turns: list[Call], event: Event) -> str:
    """The client's own time is best, where it gives one: its side calls keep the cache warm too."""
    last, given = turns[-1], event.fields.get("prompt_cache")
    ends = given.get("expires_at") if isinstance(given, dict) else None
    if not isinstance(ends, int | float):
        if not (last.logged_at and last.usage and last.usage.cache_read + last.usage.cache_write):
            return "no cache"
        written = next((call.usage for call in reversed(turns) if call.usage and call.usage.cache_write), last.usage)
        ends = last.logged_at.replace(tzinfo=UTC).timestamp() + (
            _LONG_CACHE if written.cache_write_1h else _SHORT_CACHE
        )
    return f"cache warm until {time.strftime('%H:%M', time.localtime(ends))}" if ends > time.time() else "cache expired"
