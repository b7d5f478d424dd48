"""Loads `words/`: each language's word classes and named patterns, and what everyday nouns stand for."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from tracekit.drift.reading.text import HAN, has_han
from tracekit.support.resources import shipped_toml

THING = "thing:"  # starts a name that stands for a thing, in whichever words it was said
VERBS = ("edit", "add", "delete", "move", "read", "run", "install", "use", "commit")
_CLASS = re.compile(r"\{([a-z_]+)\}")
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+[a-z]*\d*")
_PLAIN_WORD = re.compile(r"[a-z][a-z'-]*")
_FILE_NAME = re.compile(r"(?<![\w-])[\w-]+\.[a-z]+\b", re.ASCII)
_HAN_RUN = re.compile(f"[{HAN}]{{2,}}")
_ENDING = re.compile(r"(?<=\w{3})(?:(?<=(\w))\1)?(?:ing|ed)$|(?<=\w{3})(?:es|(?<!s)s|e)$")


@dataclass(frozen=True)
class Thing:
    """What an everyday noun stands for; words/things.toml explains the fields."""

    paths: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    changed_by: tuple[str, ...] = ()
    committed_as: tuple[str, ...] = ()
    defined_in: tuple[str, ...] = ()
    written_in: tuple[str, ...] = ()
    entails: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    construct: str = ""
    act: bool = False
    may_grow: bool = False


@dataclass(frozen=True)
class Pattern:
    """One way of saying something; the head of words/en.toml explains the fields."""

    name: str
    role: str
    match: str
    examples: list[str]
    counter_examples: list[str]
    means: str = ""
    only_if_checked: bool = False
    topic: str = ""
    unless: str = ""
    cue: str = ""
    language: "Language" = field(default=None, repr=False)  # type: ignore[assignment]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return self.language.compile(self.match)

    @cached_property
    def is_cued(self) -> Callable[[str], object]:
        return re.compile(self.cue.replace(" ", "|")).search


class Found(NamedTuple):
    pattern: Pattern
    match: re.Match[str]

    def part(self, name: str) -> str:
        """A pattern with two branches names the second one's group `name_`."""
        groups = self.match.groupdict()
        return (groups.get(name) or groups.get(name + "_") or "").strip(" ,")


class Language:
    def __init__(self, code: str, more_words: Mapping[str, Sequence[str]]) -> None:
        data = _data(code)
        self.spaced: bool = data["spaced"]
        self.classes = {name: "|".join(listed(words)) for name, words in data["words"].items()}
        for name, words in more_words.items():
            self.classes[name] = "|".join(
                [*(re.escape(word).replace("\\ ", " ") for word in words), self.classes[name]]
            )
        self.word = cache(lambda name: self.compile(rf"\b{{{name}}}" if self.spaced else f"{{{name}}}"))
        self.patterns: dict[str, list[Pattern]] = defaultdict(list)
        for name, entry in data["patterns"].items():
            self.patterns[entry["role"]].append(Pattern(f"{code}/{name}", **entry, language=self))

    def compile(self, source: str) -> re.Pattern[str]:
        while _CLASS.search(source):
            source = _CLASS.sub(lambda found: f"(?:{self.classes[found[1]]})", source)
        return re.compile(source if self.spaced else source.replace(" ", r"\s?"), re.IGNORECASE | re.ASCII)

    @cached_property
    def verb(self) -> re.Pattern[str]:
        endings = r"(?:\w?ing|\w?ed|e?s|e)?\b" if self.spaced else ""
        return self.compile("(?:" + "|".join(f"(?P<{verb}>{{{verb}}})" for verb in VERBS) + ")" + endings)


class Lexicon:
    """The built-in words, with a goal file's `words` and `vocabulary` added."""

    def __init__(self, words: Mapping[str, Sequence[str]] = {}, nouns: Mapping[str, Any] = {}) -> None:
        self._english, self._chinese = Language("en", words), Language("zh", words)
        added = (word.lower() for phrases in words.values() for phrase in phrases for word in phrase.split())
        self._cues = frozenset((*_data("en")["cues"].split(), *added))
        self.things = dict(things())
        self._named = {
            _key(phrase): name
            for code in ("en", "zh")
            for name, phrases in _data(code)["things"].items()
            for phrase in listed(phrases)
        }
        for name, noun in nouns.items():
            known = self.things.get(name, Thing())
            more: Any = {key: (*getattr(known, key), *getattr(noun, key)) for key in ("paths", "commands", "texts")}
            self.things[name] = replace(known, **more)
            self._named |= {_key(phrase): name for phrase in (name.replace("_", " "), *noun.words)}
        self._openings = {phrase.partition(" ")[0] for phrase in self._named}
        self.keywords = lru_cache(maxsize=1024)(self._keywords)

    def languages(self, text: str) -> tuple[Language, ...]:
        return (self._english,) if text.isascii() or not has_han(text) else (self._chinese, self._english)

    def find(self, role: str, text: str) -> Found | None:
        """The first pattern of the role that fits the text."""
        for language in self.languages(text):
            for pattern in language.patterns[role]:
                if (not pattern.cue or pattern.is_cued(text.lower())) and (match := pattern.regex.search(text)):
                    return Found(pattern, match)
        return None

    def find_all(self, role: str, text: str) -> Iterator[Found]:
        lower = text.lower()
        for language in self.languages(text):
            for pattern in language.patterns[role]:
                if (not pattern.cue or pattern.is_cued(lower)) and (match := pattern.regex.search(text)):
                    yield Found(pattern, match)

    def may_rule(self, text: str) -> bool:
        """A quick test that most clauses with no rule fail."""
        return has_han(text) or not self._cues.isdisjoint(_PLAIN_WORD.findall(text.lower().replace("’", "'")))

    def has(self, word_class: str, text: str) -> bool:
        return any(language.word(word_class).search(text) for language in self.languages(text))

    def without(self, role: str, text: str) -> str:
        found = self.find(role, text)
        return (text[: found.match.start()] + text[found.match.end() :]).strip(" ,") if found else text

    def verb(self, text: str) -> tuple[str | None, str]:
        """The class of the verb that opens the text, and what follows it."""
        for language in self.languages(text):
            if found := language.verb.match(text):
                return found.lastgroup, text[found.end() :].strip()
        return None, text

    def thing(self, phrase: str) -> str | None:
        return self._named.get(_key(phrase))

    def _keywords(self, text: str) -> frozenset[str]:
        """What a text speaks of: its words' stems, file names, pairs of Chinese characters, and things."""
        stems = list(map(stem, _WORD.findall(text)))
        found = {*stems, *map(str.lower, _FILE_NAME.findall(text) if "." in text else ())} - _empty_words()
        for start in [index for index, word in enumerate(stems) if word in self._openings]:
            phrases = (" ".join(stems[start : start + size]) for size in (3, 2, 1))
            found.update([THING + self._named[phrase] for phrase in phrases if phrase in self._named][:1])
        if has_han(text):
            for run in _HAN_RUN.findall(self._chinese_fillers.sub(" ", text)):
                found.update(run[index : index + 2] for index in range(len(run) - 1))
            found.update(THING + self._named[phrase] for phrase in self._chinese_things.findall(text))
        return frozenset([word for word in found if len(word) > 1])

    @cached_property
    def _chinese_fillers(self) -> re.Pattern[str]:
        return self._chinese.compile("{empty}")

    @cached_property
    def _chinese_things(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(filter(has_han, self._named), key=len, reverse=True))))


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    return _ENDING.sub("", word.lower())


def listed(text: str) -> tuple[str, ...]:
    return tuple(entry.strip() for entry in text.split(",") if entry.strip())


def _key(phrase: str) -> str:
    return phrase.lower().replace(" ", "") if has_han(phrase) else " ".join(map(stem, re.split(r"[ -]", phrase)))


@cache
def _data(name: str) -> dict[str, Any]:
    return shipped_toml(Path(__file__).with_name("words").joinpath(f"{name}.toml"))


@cache
def _empty_words() -> frozenset[str]:
    return frozenset(map(stem, _data("en")["empty"].split()))


@cache
def things() -> dict[str, Thing]:
    def fields(entry: dict[str, Any]) -> Any:
        return entry | {key: listed(text) for key, text in entry.items() if key != "construct" and text is not True}

    return {name: Thing(**fields(entry)) for name, entry in _data("things")["things"].items()}


@cache
def known(name: str) -> tuple[str, ...]:
    """One of the lists at the head of words/things.toml."""
    return listed(_data("things")[name])


@cache
def table(name: str) -> dict[str, Any]:
    """One of the tables of words/things.toml."""
    return dict(_data("things")[name])


def word_classes() -> list[str]:
    """The classes that a goal file may add words to."""
    return sorted(_data("en")["words"].keys() & _data("zh")["words"].keys() - {"empty"})


@cache
def built_in() -> Lexicon:
    return Lexicon()
