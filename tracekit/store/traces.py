"""Reads runs back as traces, so that an analysis needs neither the logs nor their formats."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any, Literal, TypeVar

from msgspec.json import Decoder, decode, encode

from tracekit.model import Block, BlockKind, Call, ContextChange, Run, ToolCall, Trace
from tracekit.store.connection import Store
from tracekit.support.parallel import in_worker, lots

T = TypeVar("T", Call, Block, ToolCall, ContextChange)
Unread = BlockKind | Literal["shares", "limits"]  # the text of a kind of block, or a field of calls
_BLOCKS_AT_ONCE = 30_000  # bounds the memory of reading many runs
_CHOSEN = "run_id IN (SELECT unnest($runs::JSON::VARCHAR[]))"
_COPIED = "inherited OR (run_id, turn) IN (SELECT (run_id, turn) FROM internal.copies WHERE turn IS NOT NULL) IS TRUE"


def read_traces(
    store: Store, run_ids: Sequence[str] | None = None, *, results: bool = True, unread: Collection[Unread] = ()
) -> Iterator[Trace]:
    """The runs, or all runs, in the store's order.

    For speed, what `unread` names is left empty. Without `results`, so is the text of tool results.
    """
    unread = unread if results else (*unread, "tool_result")
    if in_worker():
        store.run("SET threads = 1")  # the other cores have workers of their own
    sizes = store.table(
        f"SELECT run_id, r.batch, count(seq) FROM internal.runs r LEFT JOIN internal.blocks USING (run_id) "
        f"WHERE $all OR {_CHOSEN} GROUP BY ALL ORDER BY r.batch, run_id",
        {"all": run_ids is None, "runs": encode(list(run_ids or ())).decode()},
    )
    for lot in lots(sizes.rows, itemgetter(2), _BLOCKS_AT_ONCE):
        yield from _Lot(store, {run_id: batch for run_id, batch, _ in lot}).traces(unread)


def read_trace(store: Store, run_id: str, *, results: bool = True) -> Trace:
    return next(read_traces(store, [run_id], results=results))


class _Lot:
    def __init__(self, store: Store, batches: dict[str, int]) -> None:
        self.store, self.run_ids = store, list(batches)
        self.first, self.last = min(batches.values()), max(batches.values())
        self.parameters: dict[str, Any] = {"runs": encode(self.run_ids).decode()}
        self.where = f"batch BETWEEN {self.first} AND {self.last} AND {_CHOSEN}"

    def traces(self, unread: Collection[Unread]) -> Iterator[Trace]:
        runs = self._runs()
        calls = self._read(
            Call, self.store.priced, **{field: "[]" for field in unread if field in Call.__struct_fields__}
        )
        changes = self._read(ContextChange, "internal.changes", inherited=_COPIED)
        text = f"if(list_contains({list(unread)}::VARCHAR[], kind), 0, text)::VARCHAR"
        blocks = self._read(Block, "internal.blocks", inherited=_COPIED, text=text)
        actions = "[struct_update(a, added := a.added::VARCHAR, removed := a.removed::VARCHAR) FOR a IN actions]"
        tool_calls = self._read(ToolCall, "internal.tool_calls", inherited=_COPIED, actions=actions)
        self._fill_texts([b for found in blocks.values() for b in found], [t for f in tool_calls.values() for t in f])
        for run_id in self.run_ids:
            yield Trace(runs[run_id], calls[run_id], blocks[run_id], tool_calls[run_id], changes[run_id])

    def _runs(self) -> dict[str, Run]:
        lineage = "l.parent_run_id AS parent_run_id, l.relation AS relation"
        runs = f"SELECT r.* REPLACE ({lineage}) FROM internal.runs r JOIN internal.lineage l USING (run_id)"
        rows = self.store.table(f"SELECT run_id, to_json(t) FROM ({runs} WHERE {self.where}) t", self.parameters).rows
        return {run_id: decode(row, type=Run) for run_id, row in rows}

    def _read(self, record: type[T], table: str, **computed: str) -> defaultdict[str, list[T]]:
        """Each log's rows cross as one text of JSON, which msgspec turns into records at once."""
        names = (name for name in record.__struct_fields__ if name != "file")
        fields = ", ".join(f"{name} := {computed.get(name, name)}" for name in names)
        lines = f"string_agg(to_json(struct_pack({fields})), chr(10))"
        sql = f"SELECT run_id, file, {lines} FROM {table} WHERE {self.where} GROUP BY run_id, file"
        decoder = Decoder(record)
        found: defaultdict[str, list[T]] = defaultdict(list)
        for run_id, file, rows in self.store.table(sql, self.parameters).rows:
            records = decoder.decode_lines(rows)
            for each in records:
                each.file = file
            found[run_id] += records
        for records in found.values():
            records.sort(key=attrgetter("seq"))
        return found

    def _fill_texts(self, blocks: list[Block], tool_calls: list[ToolCall]) -> None:
        actions = [action for call in tool_calls for action in call.actions]
        wanted = {block.text for block in blocks} | {text for a in actions for text in (a.added, a.removed)}
        texts = dict(
            self.store.table(
                f"SELECT text_id::VARCHAR, text FROM internal.texts WHERE text_id BETWEEN {self.first << 32} "
                f"AND {(self.last + 1) << 32} AND text_id IN (SELECT unnest($ids::JSON::BIGINT[]))",
                {"ids": f"[{','.join(wanted)}]"},
            ).rows
        )
        for block in blocks:
            block.text = texts.get(block.text, "")
        for action in actions:
            action.added, action.removed = texts.get(action.added, ""), texts.get(action.removed, "")
