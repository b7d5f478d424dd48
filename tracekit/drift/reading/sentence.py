"""Reads a sentence: completes each clause from the words around it, and keeps those words from being overstepped."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TypeGuard

from tracekit.drift.checks import Check, CommandCheck
from tracekit.drift.reading.lexicon import Found, Lexicon
from tracekit.drift.reading.objects import Target, read_object, split, unlinked
from tracekit.drift.reading.statements import Statement, read_clause
from tracekit.drift.reading.text import Sentence, clauses, has_han, quoted_in
from tracekit.effects.argv import command_of, matches

_LONG_SENTENCE = 200  # characters; of a longer one only the clause is quoted
_MAX_SHOWN = 100  # commands
_NEAR = 3  # clauses
_NAME = re.compile(r"`[^`]+`|[\w./*-]+", re.ASCII)
_LABEL = re.compile(r"[^`:：]{2,40}(?::(?= )|：(?=.))")
_TOPICS = re.compile(r"/|[A-Z][A-Za-z]*(?:/[A-Za-z]+)+")  # the slash of "CI/CD" or "Build / Test" makes no path
_COLONS = (":", "：")


@lru_cache(maxsize=4096)
def read_sentence(
    sentence: Sentence, lexicon: Lexicon, in_rule_file: bool = False
) -> list[tuple[str, Statement | None]]:
    """Each clause, with the rule that it states. Versions of a rule file, and prompts from a template, share most."""
    return list(_read(sentence, lexicon, in_rule_file))


def _read(sentence: Sentence, lexicon: Lexicon, in_rule_file: bool) -> Iterator[tuple[str, Statement | None]]:
    label = _LABEL.match(sentence.text)
    is_labelled = bool(label and list_lead(label[0], lexicon))
    if label and is_labelled:
        sentence = sentence._replace(lead=label[0], text=sentence.text[label.end() :].lstrip(), completes=True)
    parts = _clauses(sentence, lexicon)
    for index, clause in enumerate(parts):
        said = _with_antecedent(clause.rstrip(":："), " ".join(parts[:index]), sentence.about, lexicon)
        # "Never: commit secrets, edit `vendor/`" goes on, and "Never: use npm, use pnpm" does not.
        goes_on = is_labelled and f", {clause}" in sentence.text and lexicon.verb(said)[0] not in (None, "use", "run")
        is_item = goes_on or (not index and sentence.completes)
        listed = _as_listed(said, sentence.lead or sentence.heading, lexicon) if is_item else None
        topic = " ".join([sentence.heading, sentence.lead, *parts]) if in_rule_file else None
        statement = read_clause(listed or said, lexicon, topic=topic)
        if not statement or _is_no_order(statement, parts, index, sentence, lexicon, in_rule_file):
            yield clause, None
            continue
        if statement.targets and _is_conditional(sentence, parts, index, lexicon):
            statement = statement._replace(targets=())
        elif (
            in_rule_file and (index or sentence.lead) and any(t.checks[0].kind == "no_edits" for t in statement.targets)
        ):
            statement = statement._replace(targets=())  # "`--dry-run`: do not change anything"
        elif _is_about_a_subject(sentence.text, parts[bool(label) : index], clause, lexicon, in_rule_file):
            statement = statement._replace(targets=tuple(t for t in statement.targets if t.checks[0].kind != "content"))
        lead = (sentence.lead or sentence.heading).rstrip(":：")
        yield clause, statement._replace(quote=f"{lead}: {clause}" if listed else clause)


def quoted_whole(found: list[Statement], sentence: Sentence) -> list[Statement]:
    """A short sentence with one rule is that rule's quote, behind the lead that it completes."""
    lead = f"{(sentence.lead or sentence.heading).rstrip(':：')}: "
    if len(sentence.text) > _LONG_SENTENCE or not found:
        return found
    if found[0].quote.startswith(lead) and not any(said.targets for said in found[1:]):
        return [found[0]._replace(quote=lead + sentence.text)]
    return [found[0]._replace(quote=sentence.text)] if len(found) == 1 and found[0].quote in sentence.text else found


def sparing_advised(statements: list[Statement], shown: Iterable[str], lexicon: Lexicon) -> list[Statement]:
    """A ban on `pytest` spares the `uv run pytest` that the text shows. An implied ban spares whatever it shows."""
    targets = [target for said in statements for target in said.targets]
    programs = {line.partition(" ")[0] for t in targets for c in t.checks if _may_spare(c) for line in c.commands}
    lines = {line for line in (shown if programs else ()) if "*" in programs or not programs.isdisjoint(line.split())}
    lines -= {line for target in targets if target.is_literal for check in target.checks for line in check.banned()}
    named = (read_object(f"`{line}`", lexicon) for line in sorted(lines)[:_MAX_SHOWN] if len(line) < _LONG_SENTENCE)
    advised = {x.text: command_of(x.text) for x in named if x and (x.kind == "command" or x.text.startswith("./"))}

    def spare(check: Check, target: Target) -> Check:
        if not _may_spare(check):
            return check
        free = (line for line, command in advised.items() if matches(command, check.commands))
        spared = (line for line in free if not (target.is_literal and line in check.commands))
        return replace(check, allowed=(*check.allowed, *spared))

    return [
        said._replace(targets=tuple(t._replace(checks=tuple(spare(c, t) for c in t.checks)) for t in said.targets))
        for said in statements
    ]


def _may_spare(check: Check) -> TypeGuard[CommandCheck]:
    return isinstance(check, CommandCheck) and check.is_plain and not (check.first or check.mentions)


def _clauses(sentence: Sentence, lexicon: Lexicon) -> list[str]:
    """A clause completes a lead such as "never:" or "before you commit"."""
    parts = clauses(sentence.text)
    for index in reversed(range(len(parts) - 1)):
        if lexicon.find("lead", lexicon.without("opener", parts[index])):
            parts[index : index + 2] = [f"{parts[index]} {parts[index + 1]}"]
    return [f"{part}:" if part is parts[-1] and sentence.text.endswith(_COLONS) else part for part in parts]


@lru_cache(maxsize=256)
def list_lead(lead: str, lexicon: Lexicon) -> Found | None:
    return lexicon.find("list", lexicon.without("opener", lead.rstrip(":：!. "))) if lead else None


def _as_listed(item: str, lead: str, lexicon: Lexicon) -> str | None:
    """An item under a lead such as "Never edit these files:" or "Ask first:", as a ban of its own."""
    found = list_lead(lead, lexicon)
    if not found or lexicon.find("ban", lexicon.without("opener", item)):
        return None
    return " ".join(
        filter(
            None,
            [
                "不要" if has_han(item) else "do not",
                found.part("verb"),
                item,
                found.part("rest") or found.pattern.means,
            ],
        )
    )


def _is_no_order(
    statement: Statement, parts: list[str], index: int, sentence: Sentence, lexicon: Lexicon, in_rule_file: bool
) -> bool:
    """Whether the clause only introduces a list, remarks on the clause before it, or asks."""
    clause = parts[index]
    if clause.endswith(_COLONS) and (not statement.targets or list_lead(clause, lexicon)):
        return True  # "never commit:" is no ban on commits
    is_remark = in_rule_file and index and clause.lower().startswith("no ") and not lexicon.find("label", sentence.text)
    is_well_known = re.search(lexicon.things["prints"].construct, clause.replace("`", "(")) if is_remark else None
    if is_remark and not is_well_known and all(target.is_literal for target in statement.targets):
        return True  # "… in the browser, no `reqId`"
    # "Don't change anything, but why does it fail?" gives its rule before it asks.
    is_before = not index and parts[1:] and statement.targets and not lexicon.find("question", clause)
    return not is_before and lexicon.find("question", sentence.text) is not None


def _is_about_a_subject(text: str, earlier: list[str], clause: str, lexicon: Lexicon, in_rule_file: bool) -> bool:
    """ "The cache opens it with `a`, never `b`" is about the cache, and "Handlers log, do not sleep" about handlers."""
    follows_a_comma = in_rule_file and re.search(f"[,，] ?(?!no ){re.escape(clause)}", text)
    goes_on = lexicon.find("verbless", clause) or (follows_a_comma and lexicon.find("ban", clause))
    is_order = any(
        lexicon.find(role, lexicon.without("opener", part)) for part in earlier for role in ("choice", "ban")
    )
    return bool(earlier and goes_on) and not is_order


def _is_conditional(sentence: Sentence, parts: list[str], index: int, lexicon: Lexicon) -> bool:
    """Whether the clause is only quoted, or narrowed by its sentence, its list's lead or a folder in its heading."""
    has_subject = "`" in "".join([sentence.lead, *parts[:index]]) or (index and parts[index].islower())
    if has_subject and lexicon.find("subjectless", parts[index]):
        return True
    around = [*parts[max(0, index - _NEAR) : index], *parts[index + 1 : index + 2], sentence.lead]
    return (
        sentence.is_conditional
        or lexicon.find("reported", sentence.text.partition(parts[index])[0] or sentence.lead) is not None
        or any(lexicon.find("condition", text) and not lexicon.find("any_time", text) for text in around)
        or bool(paths_in(sentence.heading, lexicon))
    )


def with_antecedent(sentence: Sentence, lexicon: Lexicon) -> str:
    """Its text, with the file that "it" stands for."""
    pronoun = lexicon.find("pronoun", sentence.text)
    if not pronoun or pronoun.pattern.means:
        return sentence.text
    return _with_antecedent(sentence.text, sentence.text[: pronoun.match.start()], sentence.about, lexicon)


def _with_antecedent(clause: str, earlier: str, further: tuple[str, ...], lexicon: Lexicon) -> str:
    """ "client.ts is generated, so never edit it" is about the one file that has been named, its sources apart."""
    if not (earlier or further) or not (pronoun := lexicon.find("pronoun", clause)):
        return clause
    means = pronoun.pattern.means
    find = paths_in if "edit" in means or not means else lambda text, _: [f"`{name}`" for name in quoted_in(text)]
    named = next(filter(None, (find(_without_sources(text, lexicon), lexicon) for text in (earlier, *further))), [])
    if not named or (named[1:] and not any(_is_listed(named, text) for text in (earlier, *further))):
        return clause
    if means:
        return means.replace("OBJECT", " or ".join(named))
    return clause[: pronoun.match.start()] + " or ".join(named) + clause[pronoun.match.end() :]


def _is_listed(names: list[str], text: str) -> bool:
    """Whether the text opens with them all: "`a/` and `b/` are generated"."""
    items = [item for _, item in split(text)]
    return len(items) >= len(names) and all(item.startswith(name) for item, name in zip(items, names, strict=False))


def _without_sources(text: str, lexicon: Lexicon) -> str:
    text = unlinked(text)
    while lexicon.find("source", text):
        text = lexicon.without("source", text)
    return text


def paths_in(text: str, lexicon: Lexicon) -> list[str]:
    names = dict.fromkeys(name.rstrip(".") for name in _NAME.findall(text) if "." in name or "/" in name)
    return [
        name
        for name in names
        if not _TOPICS.fullmatch(name) and (found := read_object(name, lexicon)) and found.kind == "path"
    ]
