"""Reads a CLAUDE.md or AGENTS.md, in which a heading, a lead or a table's header may say half of a rule."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from tracekit.drift.reading.conventions import conventions_in_passage, is_same_convention
from tracekit.drift.reading.duties import read_duty
from tracekit.drift.reading.lexicon import THING, Lexicon
from tracekit.drift.reading.objects import Target
from tracekit.drift.reading.sentence import (
    list_lead,
    paths_in,
    quoted_whole,
    read_sentence,
    sparing_advised,
    with_antecedent,
)
from tracekit.drift.reading.statements import Statement
from tracekit.drift.reading.text import MAX_SENTENCE, MAX_TEXT, Sentence, quoted_in, sentences_of
from tracekit.outline import Part, outline

_OPENING = re.compile(r"`[^`]*`(?:(?:,| and|、| /) ?`[^`]*`)*|[^\s:：]*")
_CROSSED_OUT = "Never:"
_PROSE = ("paragraph", "item")
_LONG_HEADING = 200  # characters
_NEAR = 4  # lines, over which the words that name a rule's object are quoted with it


def read_rule_file(text: str, lexicon: Lexicon) -> list[Statement]:
    file = _RuleFile(text[:MAX_TEXT], lexicon)
    own = {part: list(file.read(part)) for part in file.parts}
    statements = [statement for part in file.parts for statement in file.with_passage(part, own)]
    shown = (line for part in file.parts if part.is_ticked is not False for line in (part.code, *quoted_in(part.text)))
    return sparing_advised(statements, shown, lexicon)


@lru_cache(maxsize=1024)
def _is_condition(lead: str, is_heading: bool, lexicon: Lexicon) -> bool:
    is_narrow = lexicon.find("occasional" if is_heading else "condition", lead)
    return bool(is_narrow) and not lexicon.find("any_time", lead) and not list_lead(lead, lexicon)


def _subject(part: Part) -> str:
    """The name that a part opens with, or else the item that it stands under."""
    if part.code:
        return f"`{part.code}`"
    is_own = part.text.startswith("`") or not part.parent or part.parent.kind != "item"
    opening = _OPENING.match(part.text if is_own or not part.parent else part.parent.text)
    return opening[0] if opening else ""


def _holds_anywhere(target: Target) -> bool:
    """Under "Frontend", a ban holds, and so does a duty that names its files. A tool or a layout may not."""
    check = target.checks[0]
    if check.kind in ("order", "together"):
        return (getattr(check, "when", ()) or getattr(check, "paths", ())) not in ((), ("*",))
    is_named = target.is_literal or any(name.startswith(THING) for name in target.names)
    return is_named or check.kind in ("content", "message", "branch")


class _RuleFile:
    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self.text, self.lines, self.lexicon = text, text.splitlines(), lexicon
        self.parts = outline(self.lines)
        items = [part for part in self.parts if part.kind == "item" and sentences_of(part.text)]
        self._following = {item: after for item, after in pairwise(items) if after.first - item.last <= 1}

    def read(self, part: Part) -> Iterator[Statement]:
        for sentence in self._in_context(part):
            lead = sentence.lead or sentence.heading
            is_listed = sentence.completes and (part.cells or list_lead(lead, self.lexicon))
            if not is_listed and not self.lexicon.may_rule(sentence.text):
                continue
            found = self._stated(sentence, part)
            found = [said for said in found if part.kind != "heading" or self.lexicon.find("ruling", said.quote)]
            if duty := self._duty(sentence, part):
                found = [duty, *(said for said in found if said.targets and said.quote != duty.quote)]
            if any(said.targets for said in found) and self._is_in_a_section(part):
                found = [said._replace(targets=tuple(filter(_holds_anywhere, said.targets))) for said in found]
            # A heading, a table or a fence is mostly description, so there only a literal rule is listed.
            yield from (said for said in found if said.targets or part.kind in _PROSE)

    def with_passage(self, part: Part, own: dict[Part, list[Statement]]) -> list[Statement]:
        """A part's rules, and one that it shows by examples, unless a sentence there states that already."""
        if not (shown := conventions_in_passage(part, self.text, self.lexicon)):
            return own[part]
        (pattern, target), passage = shown, [part, *part.below()]
        stated = (t.checks[0] for each in passage for said in own[each] for t in said.targets)
        if any(is_same_convention(check, target.checks[0]) for check in stated):
            return own[part]
        whole = Statement(self._quote(part, passage[-1]), pattern, "standing", (target,))
        return [whole, *(said for said in own[part] if said.targets)]

    def _stated(self, sentence: Sentence, part: Part) -> list[Statement]:
        found = [said for _, said in read_sentence(sentence, self.lexicon, True) if said]
        is_one = len(found) == 1 and found[0].targets
        if is_one and self.lexicon.find("pronoun", found[0].quote):  # "never commit this file" says little by itself
            item = next((above for above in part.above()[:1] if above.kind == "item" and "`" not in part.text), part)
            return [found[0]._replace(quote=self._quote(item if part.last - item.first < _NEAR else part, part))]
        crossed = [said._replace(quote=said.quote.replace(_CROSSED_OUT, "❌")) for said in found]
        return quoted_whole(crossed if part.is_ticked is False else found, sentence)

    def _duty(self, sentence: Sentence, part: Part) -> Statement | None:
        is_row = part.cells and sentence.lead == part.cells[0][0]
        text = ", ".join(map(" ".join, part.cells)) if is_row else with_antecedent(sentence, self.lexicon)
        steps = part.children if sentence.text == self._last_sentence(part) else []
        if duty := read_duty(text, self.lexicon, part, steps):
            is_alone = part.kind in _PROSE and not duty.last
            quote = sentence.text if is_alone else self._quote(part, duty.last or part)
            return Statement(quote, duty.pattern, "standing", duty.targets)
        return self._step_pair(sentence, part)

    def _step_pair(self, sentence: Sentence, part: Part) -> Statement | None:
        """ "1. Edit `a.proto`" and "2. Run `make gen`" are one duty."""
        following = self._following.get(part)
        if not following or not sentence.completes or self.lexicon.verb(sentence.text)[0] != "edit":
            return None
        first, then = (sentences_of(each.text)[0].rstrip(".。") for each in (part, following))
        duty = read_duty(f"{first}, then {then}", self.lexicon)
        return duty and Statement(self._quote(part, following), duty.pattern, "standing", duty.targets)

    def _in_context(self, part: Part) -> Iterator[Sentence]:
        above = part.above()
        heading = above[-1].text[:_LONG_HEADING] if above and above[-1].kind == "heading" else ""
        leads = [self._last_sentence(each) for each in above if each.kind != "heading"]
        is_conditional = any(_is_condition(text, text is heading, self.lexicon) for text in (*leads, heading))
        lead = _CROSSED_OUT if part.is_ticked is False else leads[0] if leads else ""
        if 0 < len(part.code) < MAX_SENTENCE and list_lead(lead or heading, self.lexicon) and not part.is_ticked:
            yield Sentence(f"`{part.code}`", lead, heading, is_conditional=is_conditional)
        # What completes a list's lead is the opening of an item, and not of a paragraph or of an item with a tick.
        opens, subject, previous = part.kind in ("item", "row") and not part.is_ticked, _subject(part), ""
        for header, text in part.cells or [("", part.text)]:
            for piece in sentences_of(text):
                completes = opens or bool(header)
                yield Sentence(
                    piece, header[:_LONG_HEADING] or lead, heading, (previous, subject), completes, is_conditional
                )
                previous, opens = piece, False

    def _is_in_a_section(self, part: Part | None) -> bool:
        """Whether a heading above it, other than the file's title, names a folder or a side of the project."""
        if part is None or (part is self.parts[0] and self.lines[part.first].startswith("# ")):
            return False
        title = part.text[:_LONG_HEADING] if part.kind == "heading" else ""
        is_one = title and (self.lexicon.find("section", title) or paths_in(title, self.lexicon))
        return bool(is_one) or self._is_in_a_section(part.parent)

    def _last_sentence(self, part: Part) -> str:
        return "".join(sentences_of(part.text)[-1:])

    def _quote(self, first: Part, last: Part) -> str:
        """The lines as they stand, so that the words can be found again in the file."""
        words = " ".join(
            " ".join(self.lines[first.first : min(last.last + 1, first.first + MAX_SENTENCE)]).replace("**", "").split()
        )
        return words.lstrip("#>-*+|│├└─ ").rstrip("| ")[:MAX_SENTENCE]
