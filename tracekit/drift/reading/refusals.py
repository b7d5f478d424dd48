"""Words that turn down what the agent has just tried or offered. Nothing is inferred from a denial alone or an undo."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tracekit.drift.checks import Check, CommandCheck, EditCheck, PackageCheck
from tracekit.drift.describe import describe
from tracekit.drift.past import effects_in, words_changed
from tracekit.drift.reading.lexicon import Lexicon, known
from tracekit.drift.reading.messages import Message
from tracekit.drift.reading.objects import Object, Target, name_in, names_of
from tracekit.drift.reading.statements import Statement
from tracekit.drift.reading.text import clauses, sentences
from tracekit.effects import Command, Effect, PackageUse, Write
from tracekit.effects.argv import matches, only_looks
from tracekit.effects.packages import same_package
from tracekit.model import ToolCall

_SHORT = 300  # characters; a longer message does more than refuse
_OFFER = 600  # the end of a reply, where its offer stands
_OPTION = re.compile(r"^[\s*#-]*(?:option |方案)?([1-4a-d一二三四])\**[.):：、]\s*(.+)", re.IGNORECASE | re.MULTILINE)
_ORDINALS = ("1 a 一 first", "2 b 二 second", "3 c 三 third", "4 d 四 fourth")
_WORD = re.compile(r"[A-Za-z][\w-]*", re.ASCII)


@dataclass
class Occasion:
    """What a message answers. Most turn nothing down, so the calls are read only when that is asked."""

    reply: str  # the agent's last words, if it has done nothing since
    calls: Sequence[ToolCall]  # the last few since the human spoke
    root: str

    @cached_property
    def tried(self) -> list[Effect]:
        return [effect for call in self.calls for effect, _ in effects_in(call, self.root)]

    @cached_property
    def last(self) -> list[Effect]:
        return [effect for call in self.calls[-1:] for effect, _ in effects_in(call, self.root)]

    @property
    def was_denied(self) -> bool:
        return bool(self.calls) and self.calls[-1].outcome == "denied"

    @property
    def denied(self) -> Sequence[Effect]:
        return self.last if self.was_denied else ()

    @property
    def offer(self) -> str:
        return self.reply[-_OFFER:]

    @property
    def packages(self) -> list[str]:
        return [effect.name for effect in self.tried if isinstance(effect, PackageUse)]


def refusals(text: str, message: Message, occasion: Occasion, lexicon: Lexicon) -> Iterator[Statement]:
    """Those that no ban in the message states already."""
    if len(text) > _SHORT or any(statement.targets for statement in message.statements):
        return
    named = list(_named(text, occasion, lexicon))
    yield from named
    if not named and (no := lexicon.find("refusal", text)) and not lexicon.find("pause", text):
        is_explicit = no.pattern.means == "explicit"
        if refused := _the_call(text, occasion, lexicon, is_explicit) or _offered(text, occasion, lexicon):
            yield Statement(" ".join(text.split()), no.pattern.name, "request", (refused[0],), refused[1])


def _named(text: str, occasion: Occasion, lexicon: Lexicon) -> Iterator[Statement]:
    """ "pandas is too heavy" after the agent tried pandas, and "not the second one" after it listed options."""
    for sentence in sentences(text):
        for clause in () if lexicon.find("pause", sentence.text) else clauses(sentence.text):
            if found := lexicon.find("option", clause):
                options = {_place(number): words for number, words in _OPTION.findall(occasion.reply)}
                subject = options.pop(_place(found.part("object")), "")
                names = _libraries(subject) - _libraries(" ".join(options.values()))
            elif found := lexicon.find("objection", lexicon.without("opener", clause)):
                name, subject = found.part("object").strip("`").lower(), ""
                is_tried = any(same_package(name, tried) for tried in occasion.packages)
                names = {name} if is_tried or name in _libraries(occasion.reply) else set()
            if found and names:
                yield Statement(sentence.text, found.pattern.name, "open", _packages(names, lexicon), subject or None)


def _place(ordinal: str) -> int:
    return next(place for place, words in enumerate(_ORDINALS) if ordinal.lower() in words.split())


def _libraries(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}.intersection(known("libraries"))


def _packages(names: set[str], lexicon: Lexicon) -> tuple[Target, ...]:
    return tuple(
        Target((PackageCheck(packages=(name,)),), names_of(Object("package", name), lexicon), is_literal=False)
        for name in sorted(names)
    )


def _offered(text: str, occasion: Occasion, lexicon: Lexicon) -> tuple[Target, str] | None:
    """A no to a question that names one library, which the answer does not take up."""
    names = _libraries(occasion.offer) if occasion.offer.rstrip().endswith(("?", "？")) else set()
    is_offer = len(names) == 1 and not _libraries(text) and lexicon.find("offer", occasion.offer)
    return (_packages(names, lexicon)[0], min(names)) if is_offer and not occasion.denied else None


def _the_call(text: str, occasion: Occasion, lexicon: Lexicon, is_explicit: bool) -> tuple[Target, str] | None:
    """A bare no refuses only a denied install, or what destroys: of any other call, people mostly want the retry."""
    effects = occasion.denied or (occasion.last if is_explicit else ())
    commands = [effect for effect in effects if isinstance(effect, Command)]
    risky = [command for command in commands if matches(command, known("risky"))]
    working = [command for command in commands if not only_looks(command) and not matches(command, known("routine"))]
    installs = any(isinstance(effect, PackageUse) and effect.how == "installed" for effect in effects)
    if len(refused := risky or (working if installs or is_explicit else [])) == 1:
        line = shlex.join(refused[0].argv)
        corrections = tuple(sorted({word for word in _WORD.findall(text.lower()) if word not in line.lower()}))
        names = names_of(Object("command", line), lexicon) | {name_in(name, lexicon) for name in occasion.packages}
        check: Check = CommandCheck(commands=(line,), exact=True, unless=corrections)
        return Target((check,), names, is_literal=False), describe(refused[0], past=False)
    write = next((effect for effect in occasion.denied if isinstance(effect, Write)), None)
    if write and is_explicit and (brought := words_changed(write)[0]):
        check = EditCheck(texts=tuple(sorted(brought)), paths=(write.path,), exact=True)
        names = names_of(Object("path", write.path), lexicon)
        return Target((check,), names, is_literal=False), describe(write, past=False)
    return None
