"""What a judge was asked and what it spent. Its findings are shown with the others."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING

from tracekit.cli.output import money, note, plural, say
from tracekit.errors import TracekitError

if TYPE_CHECKING:
    from tracekit.drift.judged.state import Extracted
    from tracekit.judge.asking import Progress, Receipt

_LISTED = 10


@contextmanager
def progress_line() -> Iterator["Progress"]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.live import Live

    # No refresh thread: the offline analysis forks its workers.
    with Live(console=Console(stderr=True, highlight=False), transient=True, auto_refresh=False) as line:
        yield lambda text: line.update(text, refresh=True)


def stop_if_unasked(receipt: "Receipt") -> None:
    """Before a result is printed: one that the judge had no part in would bury the error, or pass for judged."""
    if receipt.errors and not (receipt.answered or receipt.files):
        conclude(receipt)


def conclude(receipt: "Receipt", *, is_gate: bool = False) -> None:
    """Call it last. A gate must not pass on the strength of questions that nobody answered."""
    for line in _summary(receipt):
        note(line)
    if receipt.errors:
        more = [f"And {len(receipt.errors) - _LISTED:,} more."] * (len(receipt.errors) > _LISTED)
        raise TracekitError("\n".join(receipt.errors[:_LISTED] + more))
    if is_gate and receipt.gaps:
        raise TracekitError("Part of the work was left unjudged, so --fail-on cannot pass it.")


def _summary(receipt: "Receipt") -> Iterator[str]:
    if receipt.requests:
        used = f"{receipt.input_tokens:,} tokens in, {receipt.output_tokens:,} out, {money(receipt.cost_usd)}"
        yield f"The judge answered {receipt.answered:,} of {plural(receipt.requests, 'request')} ({used})."
    elif receipt.answered:
        yield f"Read {plural(receipt.answered, 'answer')}."
    elif not (receipt.gaps or receipt.planned):
        yield "There was nothing new to ask the judge."
    if receipt.uncounted_requests:
        yield f"That leaves out {plural(receipt.uncounted_requests, 'request')} with no usage, which may be billed."
    if receipt.discarded:
        yield f"Discarded {plural(len(receipt.discarded), 'malformed or misquoted item')}:"
        yield from (f"  {why}" for why in receipt.discarded[:_LISTED])
        yield from ["  --json lists the rest."] * (len(receipt.discarded) > _LISTED)
    if receipt.files:
        folder = quote(str(Path(receipt.files[0]).parent))
        size = f"{plural(len(receipt.files), 'file')}, about {receipt.written_tokens:,} tokens"
        yield f"Wrote {plural(receipt.written, 'question')} ({size})."
        yield f"Have an agent answer them, then run this again with: --judge-answers {folder}"
    yield from receipt.remarks()


def print_plan(receipt: "Receipt") -> None:
    """The files of questions, or a dry run's requests in full. Instructions that repeat are shown once."""
    for file in receipt.files:
        say(file)
    if not receipt.dry_run:
        return
    planned, shown = receipt.planned, set()
    for number, request in enumerate(planned, 1):
        say(f"Request {number}, to {request.to}: about {request.input_tokens:,} tokens", "bold")
        if request.instructions not in shown:
            say(request.instructions.rstrip() + "\n", "dim")
        shown.add(request.instructions)
        say(request.data + "\n")
    say(f"Dry run: nothing was sent. It would send {plural(len(planned), 'request')}.", "bold")
    sent = f"About {sum(request.input_tokens for request in planned):,} input tokens (bytes / 4)"
    if any(request.input_usd is None for request in planned):
        say(f"{sent}. A model has no known price, and is capped in tokens.")
    else:
        say(f"{sent}, or {money(sum(request.input_usd or 0 for request in planned))}, plus the answers.")
        most = money(sum(request.max_usd or 0 for request in planned))
        say(f"At most {most}, if every answer is as long as allowed. The cap is {money(receipt.cap_usd)}.")


def note_extracted(found: "Extracted | None") -> None:
    """On stderr, so that the block stays ready to paste."""
    if found:
        rules = plural(len(found.constraints or ()) + len(found.rejected or ()), "rule")
        note(f"Judged by {found.judged_by}: {'the objective and ' if found.objective else ''}{rules}.")
