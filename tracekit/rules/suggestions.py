"""What the human had to say in several runs, as lines for the rule file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from tracekit.drift import Analysis, Check
from tracekit.drift.reading.lexicon import THING, built_in, stem
from tracekit.drift.reading.messages import read_message
from tracekit.drift.reading.text import plain, sentences
from tracekit.model import Trace
from tracekit.rules.files import Project
from tracekit.support.resources import shipped_toml

Kind = Literal["rule", "correction"]

# Corrections resemble each other by chance more often than rules do, so they need more to go on.
_RUNS: dict[Kind, int] = {"rule": 2, "correction": 3}
_SHARED_WORDS: dict[Kind, int] = {"rule": 2, "correction": 3}
_ALIKE = 0.55  # shared words over the mean number of words
_COVERED = 0.75  # of a saying's words, in one sentence of the file
_LONG_MESSAGE = 200  # characters; the same one in another run was sent again, and not said again
_LONG_LINE = 200


class Said(Struct):
    """A piece of evidence."""

    run_id: str
    kind: Kind
    quote: str
    turn: int
    logged_at: datetime | None
    file: str
    line: int | None


class Suggestion(Struct):
    repository: str
    text: str  # the human's own words
    kind: Kind  # a correction's words still have to be made into a rule
    runs: int
    checked: bool  # it would compile offline
    evidence: list[Said]  # one for each run, the latest first


class Saying(NamedTuple):
    said: Said
    words: frozenset[str]
    checks: frozenset[Check]
    message: object  # equal for copies of one message


def sayings(trace: Trace, analysis: Analysis) -> Iterator[Saying]:
    """The run's own rules and the sentences of its corrections. A hold, such as "no code yet", is about one request."""
    run_id, blocks = trace.run.run_id, {block.seq: block for block in trace.blocks}

    def saying(kind: Kind, quote: str, seq: int, checks: Sequence[Check] = ()) -> Iterator[Saying]:
        if (block := blocks.get(seq)) and not block.inherited and len(quote) <= _LONG_LINE:
            message = block.text if len(block.text) > _LONG_MESSAGE and block.kind == "prompt" else (run_id, seq)
            said = Said(run_id, kind, quote, block.turn, block.logged_at, block.file, block.line)
            yield Saying(said, _words(quote), frozenset(checks), message)

    stated = [rule for rule in analysis.rules if rule.origin in ("prompt", "denial") and rule.stated_in == run_id]
    for rule in stated:
        if rule.lifetime in ("standing", "open") and not rule.subject and not rule.dismissed:
            yield from saying("rule", rule.quote, rule.seq, rule.checks)
    for correction in analysis.corrections:
        for sentence in sentences(correction.quote):
            if not any(rule.seq == correction.seq and rule.quote in sentence.text for rule in stated):
                yield from saying("correction", sentence.text, correction.seq)


def suggest(project: Project, heard: Sequence[Saying]) -> list[Suggestion]:
    """The saying with the most runs behind it speaks for them, and each saying supports one suggestion."""
    heard = list({(saying.message, saying.said.quote): saying for saying in heard}.values())
    by_key = defaultdict(list)
    for index, saying in enumerate(heard):
        for key in (*saying.words, *saying.checks):
            by_key[key].append(index)
    groups = []
    for head in filter(_can_be_a_line, heard):
        shared = Counter(index for key in (*head.words, *head.checks) for index in by_key[key])
        groups.append((head, [index for index in shared if _is_alike(head, heard[index])]))
    groups.sort(key=lambda group: _rank(group[0], [heard[index] for index in group[1]]))
    found: list[Suggestion] = []
    used: set[int] = set()
    told = _Told([file.text for file in project.files])
    for head, members in groups:
        evidence = {heard[index].said.run_id: heard[index].said for index in members if index not in used}
        if len(evidence) < _RUNS[head.said.kind] or len(used.intersection(members)) * 2 >= len(members):
            continue
        used.update(members)
        if not told.has(head) and not any(_is_close(head.words, _words(other.text)) for other in found):
            latest = sorted(evidence.values(), key=lambda said: said.logged_at or datetime.min, reverse=True)
            text = _as_a_line(head.said.quote)
            found.append(Suggestion(project.repository, text, head.said.kind, len(latest), bool(head.checks), latest))
    return sorted(found, key=lambda suggestion: -suggestion.runs)


def _rank(head: Saying, group: list[Saying]) -> tuple[object, ...]:
    """A rule speaks before a correction; of equals, the one that can be checked and then the most typical."""
    likeness = sum(_likeness(head.words, other.words) for other in group)
    runs = len({other.said.run_id for other in group})
    return head.said.kind != "rule", -runs, not head.checks, -likeness, len(head.said.quote), head.said.quote


def _can_be_a_line(saying: Saying) -> bool:
    quote = saying.said.quote
    is_question = quote.endswith(("?", "？")) or built_in().find("question", quote)
    is_whole = not quote.endswith(("…", "...", ":", "："))
    return bool(saying.words or saying.checks) and is_whole and not is_question and not _talk().passing.search(quote)


def _is_alike(head: Saying, other: Saying) -> bool:
    if head.checks and other.checks:
        return head.checks == other.checks
    if head.said.kind == other.said.kind == "rule":
        if plain(head.said.quote) == plain(other.said.quote):
            return True
        if _forbids(head.said.quote) != _forbids(other.said.quote):
            return False
    needed = _SHARED_WORDS["rule"] if head.checks else max(_SHARED_WORDS[said.kind] for said in (head.said, other.said))
    is_enough = len(head.words & other.words) >= needed
    return is_enough and _likeness(head.words, other.words) >= _ALIKE


def _is_close(words: frozenset[str], others: frozenset[str]) -> bool:
    return len(words & others) >= 2 and _likeness(words, others) >= _ALIKE * _COVERED


def _likeness(words: frozenset[str], others: frozenset[str]) -> float:
    return 2 * len(words & others) / (len(words) + len(others) or 1)


def _forbids(text: str) -> bool:
    return _talk().negation.search(_as_a_line(text)) is not None


class _Told:
    """What the rule files say already."""

    def __init__(self, texts: list[str]) -> None:
        stated = [said for text in texts for said in read_message(text, built_in(), True).statements]
        self._checks = {check for said in stated for target in said.targets for check in target.checks}
        self._sentences = [_words(sentence.text) for text in texts for sentence in sentences(text)]
        self._letters = plain("".join(texts))

    def has(self, saying: Saying) -> bool:
        if plain(_as_a_line(saying.said.quote)) in self._letters or (saying.checks and saying.checks <= self._checks):
            return True
        enough = max(2, _COVERED * len(saying.words))
        return any(len(saying.words & words) >= enough for words in self._sentences)


def _as_a_line(quote: str) -> str:
    text = built_in().without("opener", _talk().opening.sub("", " ".join(quote.split())))
    first = text.partition(" ")[0].replace("'", "")
    return text[:1].upper() + text[1:] if first.isalpha() else text


def _words(text: str) -> frozenset[str]:
    """A file name counts once, and not again for each of its parts."""
    keywords = built_in().keywords(_talk().chinese.sub(" ", text))
    found = {word for word in keywords if not word.startswith(THING)} - _talk().english
    parts = {stem(part) for word in found if "." in word for part in re.findall(r"[^\W_]+", word)}
    return frozenset(found - parts)


class _Talk(NamedTuple):
    english: frozenset[str]
    chinese: re.Pattern[str]
    opening: re.Pattern[str]
    passing: re.Pattern[str]
    negation: re.Pattern[str]


@cache
def _talk() -> _Talk:
    words = shipped_toml(Path(__file__).with_name("words.toml"))
    patterns = ("|".join(words["zh"].split()), words["opening"], words["passing"], words["negation"])
    return _Talk(frozenset(map(stem, words["en"].split())), *(re.compile(text, re.IGNORECASE) for text in patterns))
