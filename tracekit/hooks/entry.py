"""`tracekit hook`. Whatever goes wrong, it prints no answer and the work goes on: exit 2 would block every call."""

import atexit
import gc
import io
import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tracekit.errors import TracekitError
from tracekit.hooks.event import Event
from tracekit.support import hook_failures

if TYPE_CHECKING:
    from tracekit.hooks.session import Followed


class Options(NamedTuple):
    guard: bool = False
    status_line: bool = False
    db: str | None = None


def run(arguments: Sequence[str]) -> None:
    """`arguments` are the command line without the word `hook`."""
    gc.set_threshold(200_000)  # the process is short, and the saved state is many small objects
    atexit.register(gc.freeze)
    name = ""
    try:
        given = sys.stdin.buffer.read()  # first, or the client meets a closed pipe
        options, event = _options(arguments), Event(given)
        name = "status line" if options.status_line else event.name
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        print(respond(event, options), end="", flush=True)
    except Exception as error:
        hook_failures.record(name, error)


def _options(arguments: Sequence[str]) -> Options:
    options, words = Options(), iter(arguments)
    for word in words:
        flag, _, value = word.partition("=")
        if word == "--guard":
            options = options._replace(guard=True)
        elif word == "--status-line":
            options = options._replace(status_line=True)
        elif flag == "--db" and (db := value or next(words, "")):
            options = options._replace(db=db)
        else:
            raise TracekitError(f"`tracekit hook` does not take {word}. It takes --guard, --status-line and --db FILE.")
    if options.guard and options.status_line:
        raise TracekitError("--guard has no effect with --status-line. Leave it out.")
    return options


def respond(event: Event, options: Options) -> str:
    """What the hook prints. Nothing lets a call through."""
    if options.status_line:
        from tracekit.hooks.status import status_line

        return status_line(event, options.db) + "\n"
    answer = _answer(event, options)
    return json.dumps({"hookSpecificOutput": {"hookEventName": event.name, **answer}}) + "\n" if answer else ""


def _answer(event: Event, options: Options) -> dict[str, str]:
    if event.name in ("Stop", "SessionEnd"):
        _start("ingest", event, options)
    elif event.name == "UserPromptSubmit" and options.guard:
        _start("follow", event, options)  # a prompt is slow to read, so not while a call waits
    elif event.name == "SubagentStart" or (event.name == "SessionStart" and event.text("source") == "compact"):
        from tracekit.hooks.session import Followed

        return _restate(Followed(event, options.db), event)
    elif event.name == "PreToolUse" and (options.guard or event.has_agents_log):
        from tracekit.hooks.remembered import remembered

        with remembered(event, options.db):
            return _before_call(event, options)
    elif not event.name:
        raise TracekitError("The input is not a client's event: it has no hook_event_name.")
    return {}


def _before_call(event: Event, options: Options) -> dict[str, str]:
    from tracekit.hooks.guard import guard
    from tracekit.hooks.session import Followed

    followed = Followed(event, options.db)
    answer = guard(followed) if options.guard else {}
    if event.has_agents_log and followed.claim_compaction(event):  # Codex tells no hook of a subagent's compaction
        answer |= _restate(followed, event)
    return answer


def _restate(followed: "Followed", event: Event) -> dict[str, str]:
    from tracekit.hooks.restate import restatement

    text = restatement(followed.walk, to_subagent=bool(event.agent) or event.name == "SubagentStart")
    return {"additionalContext": text} if text else {}


def _start(job: str, event: Event, options: Options) -> None:
    from tracekit.hooks.background import start

    if event.text("transcript_path"):
        start(job, event, options.db)
