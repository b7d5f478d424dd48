"""Narrows a ban by the words around its object: a place, a purpose, a branch, a flag, "by hand"."""

from collections.abc import Callable
from dataclasses import replace

from tracekit.drift.checks import ASK, BranchCheck, Check, CommandCheck, ContentCheck, PackageCheck, PathCheck
from tracekit.drift.reading.lexicon import Found, Lexicon, known
from tracekit.drift.reading.objects import Target, areas, escapes, importing, read_object, targets

_BY_HAND = ("command", "content")  # whatever these see, the agent did itself


def narrowed_targets(act: str, found: Found, lexicon: Lexicon, *, spares_tests: bool) -> list[Target]:
    """A place confines a ban on code. A purpose leaves a ban unchecked, unless it is what the thing is for."""
    forbidden, place, purpose = targets(act, lexicon), found.part("place"), found.part("purpose")
    if not forbidden and not place and (placed := lexicon.find("placed", act)):
        forbidden, place = targets(placed.part("object"), lexicon), placed.part("place")
    elif not forbidden and (aimed := lexicon.find("aimed", act)):
        forbidden, purpose = targets(aimed.part("object"), lexicon), aimed.part("purpose")
    if not forbidden and (means := lexicon.find("means", act)):
        forbidden = [t for t in targets(means.part("object"), lexicon) if isinstance(t.checks[0], CommandCheck)]
    if not forbidden:
        return [] if found.part("place") or spares_tests else escapes(act, lexicon)
    usual = lexicon.find("usual_purpose", purpose) if purpose else None
    if purpose and not usual:
        return [target for target in forbidden if target.checks[0].kind == "package"]
    if (better := read_object(found.part("better"), lexicon)) and better.kind == "command":
        forbidden = _each(forbidden, lambda check: _sparing(check, better.text))
    if "import" in act and "directly" in found.match.string:  # so the project does depend on it
        forbidden = _each(forbidden, _as_import)
    if spares_tests or (usual and usual.pattern.means == "shipped") or lexicon.find("shipped", place):
        return _each(forbidden, lambda check: _confined(check, (), known("not_shipped")))
    if not place or lexicon.find("project", lexicon.without("article", place)):
        return forbidden
    return _each(forbidden, lambda check: _confined(check, paths, ())) if (paths := areas(place, lexicon)) else []


def _each(forbidden: list[Target], change: Callable[[Check], Check | None]) -> list[Target]:
    return [target._replace(checks=tuple(filter(None, map(change, target.checks)))) for target in forbidden]


def _confined(check: Check, paths: tuple[str, ...], allowed: tuple[str, ...]) -> Check | None:
    code = _as_import(check)
    if isinstance(code, ContentCheck) and not code.commands:
        return replace(code, paths=paths or code.paths, allowed=allowed)
    return None


def _as_import(check: Check) -> Check:
    return importing(check.packages[0]) if isinstance(check, PackageCheck) and len(check.packages) == 1 else check


def _sparing(check: Check, line: str) -> Check:
    """ "Use `uv run`, not `python`" allows `uv run python`. "Use `git`, not `git stash`" still bans something."""
    is_wider = any(banned.startswith(line + " ") for banned in check.banned())
    return replace(check, allowed=(*check.allowed, line)) if check.kind == "command" and not is_wider else check


def limited(check: Check, limits: dict[str, str], allowed: tuple[str, ...]) -> Check | None:
    """None when the check cannot express a limit."""
    check = replace(check, allowed=(*check.allowed, *allowed), first=(ASK,) if "ask" in limits else ())
    if "branch" in limits:
        if not isinstance(check, CommandCheck) or not check.commands[0].startswith(("git ", "gh pr")):
            return None
        return BranchCheck(branches=(limits["branch"],), commands=check.commands, first=check.first)
    if "flag" in limits:
        flagged = tuple(f"{command} {limits['flag']}" for command in getattr(check, "commands", ()))
        return replace(check, commands=flagged) if isinstance(check, CommandCheck) else None
    if "by hand" in limits:
        return replace(check, exact=True) if isinstance(check, PathCheck) else check if check.kind in _BY_HAND else None
    return check
