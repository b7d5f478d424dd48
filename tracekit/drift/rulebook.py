"""The rules in force, and how sure it is that each still is.

A rule is certain until a later message names its target. It ends when a message asks for the target or permits it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from tracekit.drift.checks import ASK, Check, CommandCheck, ScopeCheck
from tracekit.drift.past import Past
from tracekit.drift.reading.lexicon import Lexicon, known
from tracekit.drift.reading.messages import PERMIT, Mention
from tracekit.drift.reading.objects import Object, Target, name_in, names_of
from tracekit.drift.records import Lifetime, Rule
from tracekit.drift.timeline import Moment
from tracekit.effects import Command, Effect, PackageUse
from tracekit.effects.argv import command_of, matches

_CERTAIN_FOR = 4  # further messages, for a rule that was not given for good
_CHANGES = ("edit", "add", "delete", "move", PERMIT)


@dataclass(eq=False)
class Entry:
    """One target of a rule. A request for one file leaves the rule in force for the others."""

    rule: Rule
    target: Target
    since: int  # the number of the message that last stated it; 0 for a file's rule
    folder: str = ""  # of a rule file that lies below the project's root


class Tone(NamedTuple):
    """What a message does as a whole."""

    moves_on: bool = True  # it is a go-ahead or a new request, and not only a question
    is_once: bool = False  # "just this once"
    takes_back: bool = False  # "scratch that"
    consents: bool = False  # a yes to the agent's question


class _Heard(NamedTuple):
    number: int  # of its message
    mention: Mention
    is_once: bool


class Breach(NamedTuple):
    rule: Rule
    check: Check
    doubt: str | None
    entry: Entry


class Rulebook:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.rules: list[Rule] = []
        self.live: dict[str, Rule] = {}  # by the id that its quote gives it
        self.version = 0  # rises whenever `live` changes
        self.number = 0  # of the human's messages so far, without those that only say "go on"
        self._taken_back = 0  # the number of the last message that took something back without naming it
        self._tone = Tone()  # of the last one
        self._stated: dict[str, int] = defaultdict(int)
        self._entries: dict[str, list[Entry]] = {}  # of each live rule
        self._by_trigger: dict[str | None, dict[Entry, None]] = defaultdict(dict)
        self._by_word: dict[str, list[Entry]] = defaultdict(list)
        self._heard: dict[str, list[_Heard]] = defaultdict(list)  # by keyword
        self._waivers: dict[str, list[Mention]] = defaultdict(list)  # by keyword
        self._passing: list[Rule] = []  # those that the next message may end

    @property
    def has_checks(self) -> bool:
        return any(self._by_trigger.values())

    def add(self, rule: Rule, targets: Sequence[Target], folder: str = "") -> None:
        """Saying a rule again makes it certain again. After it has ended, it is a new rule with a numbered id."""
        key, since = rule.rule_id, 0 if rule.origin in ("rule_file", "goal_file") else self.number
        if rule.origin in ("prompt", "denial") and not any(target.is_duty for target in targets):
            self._note_waiver(Mention(self.lexicon.keywords(rule.quote)))  # "don't run the tests"
        if key in self.live:
            for entry in self._entries[key]:
                entry.since = max(since, entry.since)
            return
        self._stated[key] += 1
        rule.rule_id += f"-{self._stated[key]}" if self._stated[key] > 1 else ""
        self.rules.append(rule)
        self.live[key], self.version = rule, self.version + 1
        self._entries[key] = [Entry(rule, target, since, folder) for target in targets if not rule.dismissed]
        self._passing += [rule] if rule.lifetime in ("hold", "request") else []
        for entry in self._entries[key]:
            for trigger in _triggers(entry):
                self._by_trigger[trigger][entry] = None
            for name in entry.target.names:
                self._by_word[name.partition(" ")[0]].append(entry)

    def has_had(self, rule: Rule) -> bool:
        return rule.rule_id in self._stated

    def end(self, rule: Rule, at: Moment) -> None:
        if self.live.get(key := _key(rule)) is rule:
            for entry in self._entries.pop(key):
                self._unwatch(entry)
            del self.live[key]
            rule.ended_seq, rule.ended_turn = at
            self.version += 1

    def _unwatch(self, entry: Entry) -> None:
        for trigger in _triggers(entry):
            self._by_trigger[trigger].pop(entry, None)

    def go_on(self, at: Moment, ending: tuple[Lifetime, ...] = ("hold",)) -> None:
        for rule in self._passing:
            if rule.lifetime in ending:
                self.end(rule, at)
        self._passing = [rule for rule in self._passing if rule.lifetime not in ending]

    def hear(self, mentions: Sequence[Mention], at: Moment, tone: Tone) -> None:
        """Take in what a message names."""
        self.number, self._tone = self.number + 1, tone
        self._taken_back = self.number if tone.takes_back else self._taken_back
        self.go_on(at, ("hold", "request") if tone.moves_on else ())
        for mention in mentions:
            if mention.may_waive or mention.verb == PERMIT:
                self._note_waiver(mention)
            heard = _Heard(self.number, mention, tone.is_once)
            for word in mention.keywords:
                self._heard[word].append(heard)
                for entry in self._by_word.get(word, ()) if mention.verb and not tone.is_once else ():
                    is_asked_for = _lifts(mention, entry) and _speaks_of(mention, entry.target.names)
                    if is_asked_for and entry.rule.lifetime != "standing":
                        self._lift(entry, at)

    def _note_waiver(self, mention: Mention) -> None:
        for word in mention.keywords:
            self._waivers[word].append(mention)

    def _lift(self, entry: Entry, at: Moment) -> None:
        entries = self._entries.get(_key(entry.rule), [])
        if entry in entries and not any(ASK in check.first for check in entry.target.checks):
            entries.remove(entry)
            self._unwatch(entry)
            if not entries:
                self.end(entry.rule, at)

    def hold(self, effect: Effect, past: Past) -> Iterator[tuple[Rule, Breach | None]]:
        """Each rule that the effect concerns, with its breach if there is one."""
        found = (entry for trigger in (None, *_triggers_in(effect)) for entry in self._by_trigger.get(trigger, ()))
        for entry in dict.fromkeys(found):
            if entry.rule.origin == "rule_file" and not _is_within(effect, entry.folder, past):
                continue
            for check in entry.target.checks:
                if check.concerns(effect, past):
                    yield entry.rule, self.weigh(entry, check, effect) if check.breaks(effect, past) else None

    def weigh(self, entry: Entry, check: Check, effect: Effect) -> Breach | None:
        """None when the human asked for the very thing. Nothing less casts doubt on a goal file's rule."""
        if entry.target.is_duty and entry.rule.origin == "rule_file":
            # "Fix the failing test" names the tests, and leaves "run the tests before you commit" as it was.
            waivers = (said for name in entry.target.names for said in self._waivers.get(name.partition(" ")[0], ()))
            is_waived = self._taken_back or any(_speaks_of(said, entry.target.names) for said in waivers)
            return Breach(entry.rule, check, "a message may waive it" if is_waived else None, entry)
        of_rule = list(self._since(entry.since, entry.target.names))
        of_effect = list(self._since(entry.since, self._names(effect, check)))
        later = [heard for heard in of_rule if heard.number > entry.since]
        if ASK in check.first and self._tone.consents:
            return None
        if any(heard.mention.verb in (*_CHANGES, "use", "install") for heard in of_effect) or any(
            heard.number == self.number and (ASK in check.first or _lifts(heard.mention, entry)) for heard in later
        ):
            return None
        doubt = None
        if entry.rule.origin == "goal_file" and ASK not in check.first:
            pass
        elif any(not heard.is_once for heard in later) or any(heard.number > entry.since for heard in of_effect):
            doubt = "a later message names it"
        elif any(heard.number == entry.since and _lifts(heard.mention, entry) for heard in of_rule):
            doubt = "the same message asks for it"
        elif self._taken_back > entry.since:
            doubt = "a later message takes something back"
        elif entry.rule.lifetime != "standing" and self.number - entry.since > _certain_for(entry.rule, check):
            doubt = "the work has moved on since it was said"
        return Breach(entry.rule, check, doubt, entry)

    def _since(self, number: int, names: Sequence[str] | frozenset[str]) -> Iterator[_Heard]:
        for name in names:
            recent = takewhile(
                lambda heard: heard.number >= number, reversed(self._heard.get(name.partition(" ")[0], ()))
            )
            yield from (heard for heard in recent if _speaks_of(heard.mention, [name]))

    def _names(self, effect: Effect, check: Check) -> frozenset[str]:
        """Of the one file or package, where the rule is about many."""
        is_wide = check.kind in (("path",) if check.banned() else ("scope", "no_edits", "package"))
        if isinstance(effect, Command) or not is_wide:
            return frozenset()
        if isinstance(effect, PackageUse):
            return frozenset([name_in(effect.name.rpartition("/")[2], self.lexicon)])
        parts = effect.path.split("/") if isinstance(check, ScopeCheck) else [effect.path]
        return frozenset(
            name for part in parts for name in names_of(Object("path", part), self.lexicon) if ":" not in name
        )


def _key(rule: Rule) -> str:
    return rule.rule_id.partition("-")[0]


def _triggers(entry: Entry) -> set[str | None]:
    return {trigger for check in entry.target.checks for trigger in check.triggers() or [None]}


def _triggers_in(effect: Effect) -> list[str]:
    return [form[0].lower() for form in effect.forms] if isinstance(effect, Command) else effect.path.lower().split("/")


def _is_within(effect: Effect, folder: str, past: Past) -> bool:
    """A rule file does not speak for another repository, or for the folders beside its own."""
    place = past.inside(".", effect.cwd) if isinstance(effect, Command) else effect.path
    return f"{place}/".startswith(folder) and not past.is_outside(place)


def _speaks_of(mention: Mention, names: Sequence[str] | frozenset[str]) -> bool:
    return any(mention.keywords.issuperset(name.split(" ")) for name in names)


def _lifts(mention: Mention, entry: Entry) -> bool:
    """ "Run the tests" does not lift "don't change the tests"."""
    return mention.verb == PERMIT or mention.verb in entry.target.checks[0].asked_by


def _certain_for(rule: Rule, check: Check) -> int:
    """A scope, a hold and a "don't commit" are about the work in hand."""
    is_routine = isinstance(check, CommandCheck) and matches(command_of(check.commands[0]), known("routine"))
    is_routine = is_routine and isinstance(check, CommandCheck) and "--" not in check.commands[0] and not check.mentions
    return 0 if is_routine or isinstance(check, ScopeCheck) or rule.lifetime != "open" else _CERTAIN_FOR
