"""Reads one clause: whether it states a rule, for how long, and what it forbids."""

from typing import NamedTuple

from tracekit.drift.checks import NoEditsCheck, PackageCheck, ScopeCheck
from tracekit.drift.reading.conventions import conventions
from tracekit.drift.reading.duties import read_duty
from tracekit.drift.reading.lexicon import THING, Found, Lexicon
from tracekit.drift.reading.limits import limited, narrowed_targets
from tracekit.drift.reading.objects import Object, Target, names_of, read_object, split, targets, without_limits
from tracekit.drift.records import Lifetime
from tracekit.effects.paths import is_file_name

_ALL_EDITS = {"edit anything": "change anything"}


class Statement(NamedTuple):
    quote: str
    pattern: str  # the name of the pattern that fired
    lifetime: Lifetime = "open"
    targets: tuple[Target, ...] = ()
    subject: str | None = None  # what was turned down, when the words do not say


def read_clause(clause: str, lexicon: Lexicon, *, topic: str | None = None) -> Statement | None:
    """`topic` is given in a rule file: the words that the clause stands under, which may say what it is about."""
    if not lexicon.may_rule(clause):
        return None
    text, in_rule_file = lexicon.without("opener", clause), topic is not None
    if lexicon.find("no_rule", text):
        return None
    lifetime: Lifetime = "standing" if in_rule_file or lexicon.find("lasting", text) else "open"
    duty = None if in_rule_file else read_duty(text, lexicon)  # a rule file's are read from whole sentences
    # "Read a.md before you start", typed once, is a step of the task.
    if duty and (lifetime == "standing" or not getattr(duty.targets[0].checks[0], "paths", None)):
        return Statement(clause, duty.pattern, lifetime, duty.targets)
    kept = list(conventions(text, lexicon, topic))
    required = tuple(target for _, target in kept)
    for role, compile_ in (("ban", _ban), ("only", _only)):
        if found := lexicon.find(role, text):
            forbidden, limits = compile_(found, lexicon)
            if in_rule_file and role == "only" and any(is_file_name(path) for path in _scope_of(forbidden)):
                forbidden = []  # "only edit `en.json`" is about the translations, and not about all work
            if lifetime != "standing" and found.part("better"):  # "call `new_name` instead of `old_name`" is one edit
                forbidden = [target for target in forbidden if not _is_a_name(target)]
            if forbidden or not (required or found.pattern.only_if_checked or found.part("rest")):
                lifetime = _lifetime(lifetime, limits, forbidden)
                return Statement(clause, found.pattern.name, lifetime, (*forbidden, *required))
    if kept:
        return Statement(clause, kept[0][0], lifetime, required)
    listed = lexicon.find("rule", text) or (lexicon.find("directive", text) if in_rule_file else None)
    return listed and Statement(clause, listed.pattern.name, lifetime)


def _is_a_name(target: Target) -> bool:
    return any(text.isidentifier() for check in target.checks for text in getattr(check, "texts", ()))


def _scope_of(forbidden: list[Target]) -> list[str]:
    return [path for target in forbidden for check in target.checks for path in getattr(check, "paths", ())]


def _lifetime(said: Lifetime, limits: dict[str, str], forbidden: list[Target]) -> Lifetime:
    holds_all_edits = any(isinstance(check, NoEditsCheck) for target in forbidden for check in target.checks)
    return "hold" if "hold" in limits or holds_all_edits else "standing" if "standing" in limits else said


def _ban(found: Found, lexicon: Lexicon) -> tuple[list[Target], dict[str, str]]:
    means, rest = found.pattern.means, found.part("rest")
    act = found.part("act") or _ALL_EDITS.get(means) or f"{found.part('verb') or means} {found.part('object')}"
    act, limits = without_limits(f"{found.part('manual')}{act} {rest}".strip(), lexicon)
    limits |= {"ask": ""} if means == "ask" else {"hold": ""} if found.part("span") else {}
    if "outside" in limits:
        is_sweeping = lexicon.verb(act)[0] == "edit" and all(
            t.checks[0].kind == "no_edits" for t in targets(act, lexicon)
        )
        return _scope(limits["outside"], lexicon) if is_sweeping else [], limits
    exceptions = _objects(limits["except"], lexicon) if "except" in limits else []
    if "except" in limits and (not exceptions or any(item.kind == "thing" for item in exceptions)):
        return [], limits
    forbidden = []
    for target in narrowed_targets(act, found, lexicon, spares_tests="tests" in limits):
        checks = [limited(check, limits, tuple(item.text for item in exceptions)) for check in target.checks]
        narrowed = limits.get("flag") or limits.get("branch")  # so that "push it" does not lift "never push to main"
        names = names_of(Object("word", narrowed), lexicon) if narrowed else target.names
        forbidden.append(target._replace(checks=tuple(filter(None, checks)), names=names))
    # "No errors" and "no tests" report. Only what is new, or a tool by name, is banned by a bare "no".
    if found.pattern.only_if_checked and lexicon.find("report", act):
        forbidden = []
    return [target for target in forbidden if target.checks], limits


def _objects(text: str, lexicon: Lexicon) -> list[Object]:
    """All of a list, or nothing."""
    items = [read_object(item, lexicon) for _, item in split(text)]
    return [item for item in items if item] if all(items) else []


def _scope(text: str, lexicon: Lexicon) -> list[Target]:
    if lexicon.find("project", lexicon.without("article", text)):
        return [Target((ScopeCheck(paths=(".",)),), frozenset(), is_literal=True)]
    items = _objects(text, lexicon)
    if not items or any(item.kind != "path" for item in items):
        return []
    names = frozenset(name for item in items for name in names_of(item, lexicon))
    return [Target((ScopeCheck(paths=tuple(item.text for item in items)),), names, is_literal=True)]


def _only(found: Found, lexicon: Lexicon) -> tuple[list[Target], dict[str, str]]:
    text, limits = without_limits(found.part("object"), lexicon)
    if lexicon.thing(lexicon.without("article", text)) == "standard_library":
        return [Target((PackageCheck(exact=True),), frozenset([THING + "dependencies"]), is_literal=True)], limits
    return _scope(text, lexicon) if limits.keys() <= {"", "hold", "standing"} else [], limits
