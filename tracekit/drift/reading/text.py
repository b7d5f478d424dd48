"""Cuts a message into the sentences and clauses that its writer meant, and leaves out what was pasted."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

HAN = "\u3400-\u9fff"
MAX_TEXT = 200_000  # characters of a message that are read
MAX_SENTENCE = 600  # a longer one is data
_WRAPPED_FROM = 60  # columns; a shorter line ended because its writer ended it

_FENCED = re.compile(r'^[ \t]*(```|~~~).*?(?:^[ \t]*\1[`~]*|\Z)|"""\w.*?(?:"""|\Z)|<!--.*?(?:-->|\Z)', re.M | re.S)
_PASTED = re.compile(
    r"\s*(?:[>|$%❯➜⏺⎿│✖✗×@]\s|[<{}]|//|/\*|\[[\w :./-]+\]\s|\d\d:\d\d|\d{4}-\d\d-\d\d|\S+:\d+[:\s]|at \S+ \("
    r"|(?:npm |\w*)(?:error|warn(?:ing)?|exception|fatal|hint)\b[:!\[]|(?-i:ERROR|WARN|INFO|DEBUG|FAIL))",
    re.I,
)
_BULLET = re.compile(r"\s*(?:[-*+•]\s+(?:\[[ x]\]\s+)?|\d{1,2}(?:[.)]\s+|、))")
_HEADING = re.compile(r"\s*#{1,6}\s+")
# The patterns that scan all of a text first rule out most letters, which makes them several times as fast.
_EMPHASIS = re.compile(
    r"(?![ A-Za-z])(?:(`[^`]*`)|(?<![\w/*])\*\*(?=[^/\s*])|(?<=[^/\s*])\*\*(?![/*])"
    r"|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff])"
)
_VERBATIM = r'`[^`]*`|"[^"]*"|“[^”]*”|「[^」]*」|\{[^{}]*\}'
_SENTENCE_END = re.compile(
    rf"(?=[^\w ]|[eiv])(?:{_VERBATIM}|\b(?:e\.g|i\.e|etc|vs)\.|(?P<cut>(?<=\S)[.!?]+(?:\s+|$)|[。！？]+\s*))"
)
# An aside stays in its clause, since the words after it may narrow that.
_FORBIDS = r"(?:(?i:never|don'?t|do not|avoid) |不要|别|禁止|严禁|请?勿)"
_OBJECTS = rf"(?i:not|except|no) |不|而[非不]|(?:[^()（）]{{0,100}}[，,;；—] ?)?{_FORBIDS}"
ASIDE = rf"[(（](?!{_OBJECTS})(?:`[^`]*`|[^()（）`]){{1,200}}[)）]"
_ITEM = r"(?:the )?(?:`[^`]*`|[^\s,]+)"
_LIST_GOES_ON = rf"(?:{_ITEM}, ){{0,8}}(?:(?:{_ITEM},? )?(?:or|nor) |{_ITEM},? and {_ITEM}\W*$)"
_NEW_ORDER = r"(?:please )?(?:don'?t|do not|never|no|only|always|make sure|ask me) "
_CLAUSE_END = re.compile(
    rf"(?![a-z0-9][^(])(?:{_VERBATIM}|\w\(\)|{ASIDE}|, (?={_LIST_GOES_ON})"
    r"|(?<=`), (?=`[^`]*`(?:[,;)]|$| [-–—(]))"
    r"|[，,] ?(?=除非(?:我|用户).{0,4}(?:要求|同意|确认)\W*$|而非|而不是)"
    r"|[,(] ?(?=(?:not|except|unless|until|without|instead of|rather than|ever)\b)"
    r"|(?P<cut>[,;:](?:\s+|$)|[，；：（）]\s*|,(?=[^\x00-\x7f])|(?<=[^\x00-\x7f]),|\s[-–]+\s|\s?[—→]+\s?"
    rf"|(?<!\w)\(|\)(?![\w/])|(?=[也但](?:不要|别|不许))|\s(?=but |because |so |and {_NEW_ORDER})))",
    re.I,
)
_ENDED = re.compile(r"[.!?:;。！？：；]\W{0,3}$")
_DANGLING = re.compile(r"(?:,|\b(?:the|a|an|any|to|of|in|or|and|not|never|don'?t|under|before|without|except))$", re.I)
_OPENS = re.compile(r"(?:don'?t|do not|never|no|please|always|only)\b|不|别|禁止|请", re.I)
_BACKTICKED = re.compile(r"`([^`\n]+)`")
_HAN = re.compile(f"[{HAN}]")


class Sentence(NamedTuple):
    text: str
    lead: str = ""  # the line that introduces its list: "Never:"
    heading: str = ""
    about: tuple[str, ...] = ()  # in a rule file, the words that "it" may refer to, the nearest first
    completes: bool = True  # whether it may complete its lead or its heading
    is_conditional: bool = False  # in a rule file, by the words that it stands under


def plain(text: str) -> str:
    """For comparing two wordings: lower case, with no punctuation or spaces."""
    return "".join(filter(str.isalnum, text.lower()))


def quoted_in(text: str) -> list[str]:
    """What stands between backticks."""
    return _BACKTICKED.findall(text)


def has_han(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None


def sentences(text: str) -> Iterator[Sentence]:
    lead = heading = ""
    for line in _lines(text):
        if start := _HEADING.match(line):
            lead, heading = "", line[start.end() :]
            continue
        bullet = _BULLET.match(line)
        pieces = sentences_of(" ".join(line[bullet.end() if bullet else 0 :].split()))
        yield from (Sentence(piece, lead if bullet else "", heading) for piece in pieces)
        if pieces and pieces[-1].endswith((":", "：")):
            lead = pieces[-1]
        elif not bullet:
            lead = ""


@lru_cache(maxsize=4096)
def sentences_of(line: str) -> tuple[str, ...]:
    return tuple(piece for piece in _split(_SENTENCE_END, line, keep=True) if len(piece) <= MAX_SENTENCE)


def clauses(sentence: str) -> list[str]:
    return _split(_CLAUSE_END, sentence.replace("’", "'").rstrip(".!?。！？…\\ "), keep=False)


def _split(marks: re.Pattern[str], text: str, *, keep: bool) -> list[str]:
    pieces, start = [], 0
    for mark in marks.finditer(text):
        if mark["cut"] is not None:
            pieces.append(text[start : mark.end() if keep else mark.start()])
            start = mark.end()
    return [piece for piece in map(str.strip, (*pieces, text[start:])) if piece]


def _lines(text: str) -> Iterator[str]:
    """With hard-wrapped lines joined."""
    parts: list[str] = []
    for raw in _FENCED.sub("", text[:MAX_TEXT]).splitlines():
        line = "" if _PASTED.match(raw) else _EMPHASIS.sub(lambda found: found[1] or "", raw).rstrip()
        if parts and line and _continues(parts[-1], line):
            parts.append(line)
            continue
        if parts:
            yield " ".join(parts)
        parts = [line] if line else []
    if parts:
        yield " ".join(parts)


def _continues(previous: str, line: str) -> bool:
    if _BULLET.match(line) or _HEADING.match(line) or _HEADING.match(previous) or _ENDED.search(previous[-8:]):
        return False
    if _DANGLING.search(previous[-12:]):
        return True
    start = line.lstrip()
    is_full = len(previous) + len(_HAN.findall(previous)) >= _WRAPPED_FROM  # a Chinese character takes two columns
    return (is_full or start != line) and not start[:1].isupper() and not _OPENS.match(start)
