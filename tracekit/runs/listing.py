"""Lists of runs, and one run turn by turn."""

from collections import defaultdict

from tracekit.drift.judged.analysis import corrections_in
from tracekit.model import Action, ToolCall, Trace
from tracekit.store import Store, Table, statement
from tracekit.store.connection import Row
from tracekit.store.names import short_ids
from tracekit.store.selection import Selection


def list_runs(store: Store, selection: Selection, *, subagents: bool, limit: int | None) -> Table:
    """Newest first."""
    return store.table(statement("runs"), {"runs": selection.run_ids(store, subagents=subagents)[:limit]})


def listed_names(store: Store) -> dict[str, str]:
    """Each run's short id, behind its log's name if a person chose that: "run-42 (7c1e42d0)"."""
    short = short_ids(store)
    return short | {run_id: f"{name} ({short[run_id]})" for run_id, name in store.table(statement("log_names")).rows}


def turns_of(trace: Trace) -> list[Row]:
    """Each of the run's own turns, with what came before it and what it did."""
    texts: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for block in trace.blocks:
        if block.kind == "reply" or (block.kind in ("prompt", "task") and not block.inherited):
            texts[block.turn, "reply" if block.kind == "reply" else "prompt"].append(block.text)
    changes, tools, corrections = defaultdict(list), defaultdict(list), defaultdict(list)
    last_turn = max((call.turn or 0 for call in trace.turns), default=0)
    for correction in corrections_in(trace):
        corrections[min(correction.turn, last_turn)].append(correction)
    for change in trace.changes:
        changes[change.turn].append(change.kind)
    for tool_call in trace.tool_calls:
        tools[tool_call.turn].append(_tool_row(tool_call, trace.run.cwd))
    rows = []
    for call in trace.turns:
        if call.inherited or call.turn is None:
            continue
        tokens = call.usage or call.estimate
        rows.append(
            {
                "turn": call.turn,
                "logged_at": call.logged_at,
                "model": call.model,
                "prompt_tokens": tokens and tokens.prompt,
                "output_tokens": tokens and tokens.output,
                "tokens_are_estimates": call.usage is None,
                "cost_usd": call.cost_usd,
                "context_changes": changes[call.turn],
                "prompts": texts[call.turn, "prompt"],
                "reply": "\n".join(texts[call.turn, "reply"]),
                "tool_calls": tools[call.turn],
                "corrections": corrections[call.turn],
            }
        )
    return rows


def _tool_row(call: ToolCall, cwd: str | None) -> Row:
    targets = dict.fromkeys(filter(None, (target_of(action, cwd) for action in call.actions)))
    return {
        "tool_call_id": call.tool_call_id,
        "tool": call.name,
        "target": "; ".join(targets),
        "outcome": call.outcome,
        "feedback": call.feedback,
    }


def target_of(action: Action, cwd: str | None) -> str:
    """What an action was aimed at, as a person would name it."""
    return action.path.removeprefix(f"{cwd}/") if action.path else action.command or ""
