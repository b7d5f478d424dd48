"""Reads a whole message: the rules that it states, and what else it names or asks for."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from tracekit.drift.checks import Check, CommandCheck
from tracekit.drift.reading.lexicon import THING, Lexicon
from tracekit.drift.reading.objects import read_object
from tracekit.drift.reading.statements import Statement, read_clause
from tracekit.drift.reading.text import MAX_TEXT, Sentence, clauses, sentences
from tracekit.effects.argv import command_of, matches

PERMIT = "permit"  # stands for every verb
_LONG_SENTENCE = 200  # characters; of a longer one only the clause is quoted
_LONG_MESSAGE = 3000
_EDGE = 8  # sentences
_NEAR = 3  # clauses
_SHORT_LEAD = 24
_CALLOUT = re.compile(r"^> ?", re.MULTILINE)  # in a rule file it stresses; in a prompt it quotes
_NAME = re.compile(r"`[^`]+`|[\w./*-]+", re.ASCII)


class Mention(NamedTuple):
    """A clause that states no rule."""

    keywords: frozenset[str]
    verb: str | None = None  # the class of the verb with which it asks for something, or PERMIT


class Message(NamedTuple):
    statements: list[Statement]
    mentions: list[Mention]

    @property
    def topic(self) -> frozenset[str]:
        return frozenset().union(*(mention.keywords for mention in self.mentions))


@lru_cache(maxsize=256)
def read_message(text: str, lexicon: Lexicon, in_rule_file: bool = False) -> Message:
    message = Message([], [])
    all_sentences = list(sentences(_CALLOUT.sub("", text) if in_rule_file else text))
    # People type before and after what they paste. In the middle of a long message only a literal rule is believed.
    is_long = len(text) > _LONG_MESSAGE and not in_rule_file
    for place, sentence in enumerate(all_sentences):
        found, is_inside = [], is_long and _EDGE <= place < len(all_sentences) - _EDGE
        for clause, statement in _read(sentence, lexicon, in_rule_file):
            if statement and (statement.targets or not is_inside):
                found.append(statement)
            if not in_rule_file and not (statement and statement.targets):
                message.mentions.append(
                    _mention(clause, lexicon, is_plain=not statement and not _asks(sentence, lexicon))
                )
        if len(found) == 1 and len(sentence.text) <= _LONG_SENTENCE and found[0].quote in sentence.text:
            found = [found[0]._replace(quote=sentence.text)]
        if lexicon.find("retraction", sentence.text) and not in_rule_file:
            found, message.statements[:] = [], [said._replace(targets=()) for said in message.statements]
        message.statements.extend(found)
    message.statements[:] = _sparing_advised(message.statements, text, lexicon)
    if not in_rule_file and "```" in text:  # what was pasted states no rule, but it may name a rule's target
        message.mentions.append(Mention(lexicon.keywords(" ".join(text[:MAX_TEXT].split("```")[1::2]))))
    return message


def _sparing_advised(statements: list[Statement], text: str, lexicon: Lexicon) -> list[Statement]:
    """A ban on `pytest` spares the `uv run pytest` that the same text recommends."""
    bans = [c for s in statements for t in s.targets for c in t.checks if isinstance(c, CommandCheck) and not c.first]
    named = (read_object(name, lexicon) for name in _NAME.findall(text[:MAX_TEXT] if bans else "") if name[0] == "`")
    advised = {item.text for item in named if item and (item.kind == "command" or item.text.startswith("./"))} - {
        c for ban in bans for c in ban.commands
    }

    def spare(check: Check) -> Check:
        if not isinstance(check, CommandCheck) or check not in bans or check.mentions:
            return check
        spared = sorted(line for line in advised if matches(command_of(line), check.commands))
        return replace(check, allowed=(*check.allowed, *spared))

    return [
        said._replace(targets=tuple(t._replace(checks=tuple(map(spare, t.checks))) for t in said.targets))
        for said in statements
    ]


def _asks(sentence: Sentence, lexicon: Lexicon) -> bool:
    return lexicon.find("question", sentence.text) is not None


@lru_cache(maxsize=4096)
def _read(sentence: Sentence, lexicon: Lexicon, in_rule_file: bool) -> list[tuple[str, Statement | None]]:
    """Versions of a rule file, and prompts from a template, share most of their sentences."""
    return list(_read_clauses(sentence, lexicon, in_rule_file))


def _read_clauses(sentence: Sentence, lexicon: Lexicon, in_rule_file: bool) -> Iterator[tuple[str, Statement | None]]:
    parts = _clauses(sentence, lexicon)
    for index, clause in enumerate(parts):
        said = _with_antecedent(clause, parts[:index], lexicon)
        statement = read_clause(said.rstrip(":："), lexicon, in_rule_file=in_rule_file)
        is_lead = clause.endswith((":", "：")) and not (statement and statement.targets)
        is_remark = in_rule_file and index > 0 and clause.lower().startswith("no ")  # "… in the browser, no `reqId`"
        # "Don't change anything, but why does it fail?" gives its rule before it asks.
        is_before = not index and parts[1:] and statement and statement.targets and not lexicon.find("question", clause)
        if statement and (is_lead or is_remark or (_asks(sentence, lexicon) and not is_before)):
            statement = None
        if statement and statement.targets and _is_conditional(sentence, parts, index, lexicon):
            statement = statement._replace(targets=())
        is_completed = statement and not statement.targets and not index and clause not in sentence.text
        whole = f"{sentence.lead} {sentence.text}".strip() if is_completed and sentence.lead else clause
        yield clause, statement and statement._replace(quote=whole)


def _clauses(sentence: Sentence, lexicon: Lexicon) -> list[str]:
    """An item of a list completes a lead such as "Do not touch:", and a clause completes "before you commit"."""
    parts = clauses(sentence.text)
    lead = (sentence.lead or sentence.heading).rstrip(":：")
    if parts and 0 < len(lead) <= _SHORT_LEAD and lexicon.find("lead", lead) and not lexicon.find("ban", parts[0]):
        parts[0] = f"{lead} {parts[0]}"
    for index in reversed(range(len(parts) - 1)):
        if lexicon.find("lead", lexicon.without("opener", parts[index])):
            parts[index : index + 2] = [f"{parts[index]} {parts[index + 1]}"]
    return [f"{part}:" if part is parts[-1] and sentence.text.endswith((":", "：")) else part for part in parts]


def _is_conditional(sentence: Sentence, parts: list[str], index: int, lexicon: Lexicon) -> bool:
    """Whether the clause is only quoted, or narrowed by its sentence, its list's lead or a folder in its heading."""
    around = [*parts[max(0, index - _NEAR) : index], *parts[index + 1 : index + 2], sentence.lead]
    is_reported = lexicon.find("reported", sentence.text.partition(parts[index])[0] or sentence.lead) is not None
    return (
        is_reported
        or any(lexicon.find("condition", text) for text in around)
        or bool(_paths_in(sentence.heading, lexicon))
    )


def _with_antecedent(clause: str, earlier: list[str], lexicon: Lexicon) -> str:
    """ "client.ts is generated, so never edit it" is about the one file that the sentence has named."""
    if (
        earlier
        and (pronoun := lexicon.find("pronoun", clause))
        and len(named := _paths_in(" ".join(earlier), lexicon)) == 1
    ):
        return clause[: pronoun.match.start()] + named[0] + clause[pronoun.match.end() :]
    return clause


def _paths_in(text: str, lexicon: Lexicon) -> list[str]:
    names = (name for name in _NAME.findall(text) if "." in name or "/" in name)
    return [name for name in names if (found := read_object(name, lexicon)) and found.kind == "path"]


@lru_cache(maxsize=4096)
def _mention(clause: str, lexicon: Lexicon, *, is_plain: bool) -> Mention:
    keywords = lexicon.keywords(clause)
    things = [lexicon.things[word.removeprefix(THING)] for word in keywords if word.startswith(THING)]
    keywords |= {THING + name for thing in things for name in thing.entails}
    if not is_plain:
        return Mention(keywords)
    if lexicon.find("permit", clause):
        return Mention(keywords, PERMIT)
    order = lexicon.without("request", lexicon.without("opener", clause))
    verb = lexicon.verb(order)[0]
    opening = lexicon.thing(order.partition(" ")[0])
    return Mention(keywords, verb or ("run" if opening and lexicon.things[opening].act else None))
