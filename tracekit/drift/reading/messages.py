"""Reads a whole message: the rules that it states, and what else it names or asks for."""

from functools import lru_cache
from typing import NamedTuple

from tracekit.drift.reading.lexicon import THING, Lexicon
from tracekit.drift.reading.rule_file import read_rule_file
from tracekit.drift.reading.sentence import quoted_whole, read_sentence, sparing_advised
from tracekit.drift.reading.statements import Statement
from tracekit.drift.reading.text import MAX_TEXT, quoted_in, sentences

PERMIT = "permit"  # stands for every verb
_LONG_MESSAGE = 3000
_EDGE = 8  # sentences


class Mention(NamedTuple):
    """A clause that states no rule."""

    keywords: frozenset[str]
    verb: str | None = None  # the class of the verb with which it asks for something, or PERMIT
    may_waive: bool = False  # it may set a duty aside: "no need to lint"


class Message(NamedTuple):
    statements: list[Statement]
    mentions: list[Mention]

    @property
    def topic(self) -> frozenset[str]:
        return frozenset().union(*(mention.keywords for mention in self.mentions))


@lru_cache(maxsize=256)
def read_message(text: str, lexicon: Lexicon, in_rule_file: bool = False) -> Message:
    if in_rule_file:
        return Message(read_rule_file(text, lexicon), [])
    message = Message([], [])
    all_sentences = list(sentences(text))
    # People type before and after what they paste. In the middle of a long message only a literal rule is believed.
    for place, sentence in enumerate(all_sentences):
        found, is_inside = [], len(text) > _LONG_MESSAGE and _EDGE <= place < len(all_sentences) - _EDGE
        for clause, statement in read_sentence(sentence, lexicon):
            if statement and (statement.targets or not is_inside):
                found.append(statement)
            if not (statement and statement.targets):
                is_plain = not statement and not lexicon.find("question", sentence.text)
                message.mentions.append(_mention(clause, lexicon, is_plain=is_plain))
        if lexicon.find("retraction", sentence.text):
            found, message.statements[:] = [], [said._replace(targets=()) for said in message.statements]
        message.statements.extend(quoted_whole(found, sentence))
    message.statements[:] = sparing_advised(message.statements, quoted_in(text[:MAX_TEXT]), lexicon)
    if "```" in text:  # what was pasted states no rule, but it may name a rule's target
        message.mentions.append(Mention(lexicon.keywords(" ".join(text[:MAX_TEXT].split("```")[1::2]))))
    return message


@lru_cache(maxsize=4096)
def _mention(clause: str, lexicon: Lexicon, *, is_plain: bool) -> Mention:
    keywords = lexicon.keywords(clause)
    things = [lexicon.things[word.removeprefix(THING)] for word in keywords if word.startswith(THING)]
    keywords |= {THING + name for thing in things for name in thing.entails}
    return Mention(keywords, _asked_with(clause, lexicon) if is_plain else None, bool(lexicon.find("waiver", clause)))


def _asked_with(clause: str, lexicon: Lexicon) -> str | None:
    if lexicon.find("permit", clause):
        return PERMIT
    order = lexicon.without("request", lexicon.without("opener", clause))
    opening = lexicon.thing(order.partition(" ")[0])
    return lexicon.verb(order)[0] or ("run" if opening and lexicon.things[opening].act else None)
