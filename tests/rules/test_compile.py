import json
import re
import tomllib
from dataclasses import fields
from typing import get_args

import pytest

import tracekit
from tracekit.drift import Goal
from tracekit.drift.checks import AnyCheck
from tracekit.judge import Judge
from tracekit.rules.compiling.question import instructions

FILE = "# Shop\n\n- **Money** is kept in cents,\n  so floats have no place in `billing/`.\n- 提交信息以工单号开头\n"
MONEY = "Money is kept in cents, so floats have no place in billing/"
FLOATS = {
    "kind": "content",
    "patterns": [r"\bfloat\("],
    "paths": ["billing/"],
    "must_trip": ["edit billing/a.py\n-x = n\n+x = float(n)"],
    "must_pass": ["write charts/a.py\nx = float(n)"],
}
TICKET = {
    "kind": "message",
    "requires": [r"^SHOP-\d+"],
    "must_trip": ["$ git commit -m 'Fix it'"],
    "must_pass": ["$ git commit -m 'SHOP-1 Fix it'"],
}


def answered(shop, rules, *options):
    """Compile with an agent that answers the question file with these rules."""
    folder = shop.root.parent / "questions"
    assert shop.cli("rules", "--compile", "--judge-questions", folder, *options).code == 0
    (written,) = folder.glob("questions-*.md")
    name = re.search(r"^## Question (\S+)", written.read_text(encoding="utf-8"), re.MULTILINE)[1]
    (folder / "answers.jsonl").write_text(json.dumps({"id": name, "rules": rules}))
    return "rules", "--compile", "--judge-answers", folder, *options


def test_the_checks_are_written_tried_on_past_runs_and_used_from_then_on(shop):
    shop.commit(FILE, day="2026-04-01")
    shop.run("edit billing/tax.py: rate -> float(rate)", "edit billing/tax.py: a -> b", day="2026-03-01")
    rules = [{"text": MONEY, "checks": [FLOATS]}, {"text": "提交信息以工单号开头", "checks": [TICKET]}]
    shown = shop.cli(*answered(shop, rules)).out
    assert "Wrote 2 checks for 2 rules" in shown and "Would have flagged 1 of 2 calls, in 1 run" in shown
    written = Goal.load(shop.root / "tracekit.toml").constraints
    assert [rule.text in FILE for rule in written] == [True, True]
    assert written[0].must_trip == FLOATS["must_trip"]
    assert (shop.root / "CLAUDE.md").read_text(encoding="utf-8") == FILE

    shop.run("$ git commit -m '修复'", day="2026-05-01")
    assert [(rule["line"], rule["runs"], rule["broken"]) for rule in shop.audit()["rules"]] == [(5, 1, 1), (3, 1, 0)]
    assert [event["quote"] for event in shop.cli.json("drift", "s2")["events"]] == ["提交信息以工单号开头"]


@pytest.mark.parametrize(
    ("text", "change", "reason"),
    [
        ("Never use decimals.", {}, "its words are not in the file"),
        (MONEY, {"paths": ["ledger/"]}, "its must_trip example does not trip it"),
        (MONEY, {"paths": []}, "its must_pass example trips it"),
        (MONEY, {"must_pass": []}, "it lacks an example"),
        (MONEY, {"must_pass": ["touch a.py"]}, "a step of an example starts with"),
        (MONEY, {"patterns": ["(?!x)"]}, "no RE2 expression"),
        (MONEY, {"kind": "vibes"}, "vibes"),
    ],
)
def test_a_bad_check_is_dropped_and_spoils_no_other(shop, text, change, reason):
    shop.save(FILE)
    rules = [{"text": text, "checks": [FLOATS | change]}, {"text": "提交信息以工单号开头", "checks": [TICKET]}]
    compiled = shop.cli.json(*answered(shop, rules))
    assert [reason in dropped["reason"] for dropped in compiled["dropped"]] == [True]
    assert (compiled["checks"], compiled["runs"]) == (1, 0)


def test_an_answer_of_any_shape_writes_nothing_wrong(shop):
    shop.save(FILE)
    compiled = shop.cli.json(*answered(shop, [None, "x", {"text": 3, "checks": [[]]}, {"text": MONEY}]))
    assert (len(compiled["dropped"]), compiled["goal_file"]) == (4, None)
    assert 'no list of "rules"' in shop.cli(*answered(shop, "none")).err
    assert not (shop.root / "tracekit.toml").exists()


def test_an_answer_about_an_earlier_text_is_not_taken(shop):
    shop.save(FILE)
    command = answered(shop, [{"text": MONEY, "checks": [FLOATS]}])
    shop.save(FILE + "Except in tests.\n")
    assert "Nothing was compiled" in shop.cli.error(*command)


def test_a_goal_file_is_replaced_only_on_request(shop):
    shop.save(FILE)
    command = answered(shop, [{"text": MONEY, "checks": [FLOATS]}])
    shop.save('objective = "Mine"', "tracekit.toml")
    assert "pass --force" in shop.cli.error(*command)
    assert ".toml file" in shop.cli.error(*command, "--out", "CLAUDE.md", "--force")
    assert (shop.root / "tracekit.toml").read_text() == 'objective = "Mine"'
    assert shop.cli(*command, "--force").code == 0
    assert len(tomllib.loads((shop.root / "tracekit.toml").read_text(encoding="utf-8"))["constraints"]) == 1


def test_the_question_has_the_whole_file_masked_and_what_is_checked_already(shop):
    key = "sk-ant-api03-" + "Zq7" * 30
    shop.save(f"{FILE}Never force push.\n```\nexport KEY={key}\n```\n")
    options = ("--judge-url", "http://127.0.0.1:9", "--judge-model", "claude-sonnet-4-5", "--dry-run")
    answered(shop, [])
    text = next((shop.root.parent / "questions").glob("questions-*.md")).read_text(encoding="utf-8")
    assert "| - 提交信息以工单号开头" in text and '{"text": "Never force push.", "checks"' in text and key not in text
    assert "nothing was sent" in shop.cli("rules", "--compile", *options).out


def test_the_instructions_name_every_kind_and_field_and_their_own_example_holds(shop):
    for kind in get_args(AnyCheck):
        section = instructions().partition(f"### {kind.kind}\n")[2].partition("###")[0]
        assert [field.name for field in fields(kind) if field.name not in section] == ["kind"][: "kind" not in section]
    rules = json.loads(re.search(r'^\{"id".*', instructions(), re.MULTILINE)[0])["rules"]
    shop.save(rules[0]["text"])
    assert shop.cli.json(*answered(shop, rules))["checks"] == 1


def test_options_of_compile_need_it(shop):
    assert "--force has no effect without --compile" in shop.cli.error("rules", "--force")
    assert "no CLAUDE.md or AGENTS.md" in shop.cli.error("rules", "--compile")


def test_python_compiles_too(shop):
    shop.save(FILE)
    folder = answered(shop, [{"text": MONEY, "checks": [FLOATS]}])[-1]
    compiled = tracekit.connect().compile_rules(Judge(answers=folder))
    assert (compiled.checks, compiled.goal_file) == (1, str(shop.root / "tracekit.toml"))


def test_by_default_the_client_that_loads_the_file_is_asked(shop):
    shop.commit(FILE)
    assert "--judge-client" in shop.cli.error("rules", "--compile")
    shop.run("$ ls", day="2026-03-01")
    shop.codex("ls")
    (planned,) = shop.cli.json("rules", "--compile", "--dry-run")["receipt"]["planned"]
    assert (planned["run_id"], planned["to"]) == ("s1", "claude-sonnet-4-5 through Claude Code")


def test_python_takes_the_limits_of_the_command_unless_it_is_given_its_own(shop):
    shop.save(FILE)

    def most(**limits):
        judge = Judge("http://127.0.0.1:9", "claude-sonnet-4-5", dry_run=True, **limits)
        return tracekit.connect().compile_rules(judge).receipt.planned[0].max_usd

    assert most() == most(answer_tokens=20_000)
    assert most() - most(answer_tokens=8000) == pytest.approx(12_000 * 15e-6)
