"""Keeps the parsed word lists and the compiled regular expressions from one call of the hook to the next.

Making them is a third of a call's time, and most of the time that a new prompt takes. `re` cannot save a compiled
pattern, so this notes what its compiler hands to the matching engine. `Saved` holds that for one build of Python only.
"""

import marshal
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from tracekit.hooks.event import Event
from tracekit.hooks.saved import Saved
from tracekit.support import resources

_MAX_PATTERNS = 3000
_LAST_KNOWN = 3, 14  # the inside of `re` may change; a later Python goes without this until it is tried


@contextmanager
def remembered(event: Event, db: str | None) -> Iterator[None]:
    with _patterns(event, db), _words(event, db):
        yield


@contextmanager
def _words(event: Event, db: str | None) -> Iterator[None]:
    saved = Saved(event, db, "words")
    known = loaded if isinstance(loaded := saved.load(), dict) else {}
    resources.parsed.update(known)
    yield
    if len(resources.parsed) > len(known):
        saved.save(resources.parsed)


@contextmanager
def _patterns(event: Event, db: str | None) -> Iterator[None]:
    if sys.implementation.name != "cpython" or sys.version_info[:2] > _LAST_KNOWN:
        yield
        return
    saved = Saved(event, db, "patterns")
    compiler: Any = vars(re)["_compiler"]
    compile_anew, engine = compiler.compile, compiler._sre
    programs = loaded if isinstance(loaded := saved.load(), dict) else {}
    known, made = len(programs), []

    def build(pattern: Any, flags: int, code: list[int], *groups: Any) -> Any:
        made.append((pattern, int(flags), list(map(int, code)), *groups))
        return engine.compile(pattern, flags, code, *groups)

    def compile(pattern: Any, flags: int = 0) -> Any:
        if program := programs.get((pattern, int(flags))):
            return engine.compile(*marshal.loads(program))
        compiled = compile_anew(pattern, flags)
        if type(pattern) is str and len(programs) < _MAX_PATTERNS:
            programs[pattern, int(flags)] = marshal.dumps(made.pop())
        return compiled

    compiler.compile, compiler._sre = compile, SimpleNamespace(**vars(engine) | {"compile": build})
    try:
        yield
    finally:
        compiler.compile, compiler._sre = compile_anew, engine
    if len(programs) > known:
        saved.save(programs)
