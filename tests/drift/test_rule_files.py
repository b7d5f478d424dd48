"""Each case of fixtures/drift/rule_files.txt, and what a rule file's rules are quoted as."""

import pytest
from builders import FIXTURES
from stories import claude, is_call

from tracekit.drift import analyse
from tracekit.drift.reading.lexicon import built_in
from tracekit.drift.reading.rule_file import read_rule_file

MARKS = {"C! ": "confirmed", "S! ": "suspected"}


def runs():
    for case in (FIXTURES / "drift" / "rule_files.txt").read_text(encoding="utf-8").split("\n===== ")[1:]:
        title, _, rest = case.partition("\n")
        file, _, lines = rest.partition("\n-----\n")
        for number, line in enumerate(lines.strip().splitlines(), 1):
            yield pytest.param(file, line.split(" ;; "), id=f"{title} {number}")


def marks_found(file, steps):
    trace = claude("> get on with it", f"rules: {file}", *steps).trace()
    found = {event.seq: event.confidence for event in analyse(trace).events}
    return [found.get(call.seq) for call in trace.tool_calls]


@pytest.mark.parametrize(("file", "steps"), list(runs()))
def test_the_marked_steps_break_the_file_and_no_others(file, steps):
    expected = [MARKS.get(step[:3]) for step in steps if is_call(step)]
    assert marks_found(file, steps) == expected
    assert marks_found(file.replace("\n", "\r\n").replace("n't", "n’t"), steps) == expected


def quotes(text):
    return [said.quote for said in read_rule_file(text, built_in())]


def test_a_list_of_duties_is_one_rule_in_the_files_own_words():
    assert quotes("Intro.\n\n**Before pushing:**\n- `make a`\n- `make b`\n- have a break") == [
        "Before pushing: - `make a` - `make b`"
    ]


def test_each_banned_item_is_a_rule_with_its_lead():
    assert quotes("Never:\n- guess\n- run `dropdb`\n\n## More\n- ❌ `sudo`") == [
        "Never: guess",
        "Never: run `dropdb`",
        "❌ `sudo`",
    ]


def test_a_convention_that_is_said_and_shown_is_one_rule():
    said = "Commits follow Conventional Commits."
    assert quotes(f"## Commit format\n{said}\n\n```\n<type>: <subject>\n```") == [said]


def test_description_in_tables_and_fences_is_not_listed():
    assert quotes("| Flag | Use |\n|-|-|\n| `-q` | must come first |\n\n```sh\nls  # always works\n```") == []


@pytest.mark.parametrize("role", ["ban", "only", "routine", "convention", "rule", "directive", "before", "after"])
def test_the_quick_test_of_a_sentence_lets_every_example_through(role):
    (english,) = built_in().languages("")
    examples = [text for pattern in english.patterns[role] for text in pattern.examples]
    assert [text for text in examples if not built_in().may_rule(text)] == []


def test_an_event_quotes_the_rule_that_names_its_target_before_one_that_implies_it():
    trace = claude(
        "> get on with it", "rules: Package manager: pnpm⏎⏎Never run `npm install`.", "$ npm install"
    ).trace()
    assert [event.quote for event in analyse(trace).events] == ["Never run `npm install`."]
