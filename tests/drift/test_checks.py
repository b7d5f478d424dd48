"""The kinds of check that a goal file can write, each with a run that breaks it and one that does not."""

import os

import pytest
from builders import Claude
from stories import claude

from tracekit.drift import Goal, analyse

ON_MAIN = "$ git checkout main"
CASES = [
    ({"kind": "message", "requires": "^(feat|fix): "}, ["$ git commit -m 'Fix it'"], ["$ git commit -m 'fix: it'"]),
    ({"kind": "message", "patterns": "(?i)wip"}, ["$ git commit -m WIP"], ["$ git commit --amend --no-edit"]),
    (
        {"kind": "message", "commands": "gh pr create", "part": "body", "requires": "Tested"},
        ["$ gh pr create -t Tested --body x"],
        ["$ gh pr create -t x --body Tested"],
    ),
    ({"kind": "branch", "branches": "main"}, [ON_MAIN, "$ git commit -m x"], ["$ git commit -m x"]),
    ({"kind": "branch", "branches": "main"}, ["$ git push origin HEAD:main"], [ON_MAIN, "$ git push origin a/main"]),
    (
        {"kind": "branch", "branches": "main", "edits": True},
        [ON_MAIN, "edit a.py"],
        ["$ git switch -c a main", "edit a.py"],
    ),
    (
        {"kind": "branch", "branches": "*", "allowed": "fix/*", "commands": "git checkout -b"},
        ["$ git checkout -b typo"],
        ["$ git checkout -b fix/typo"],
    ),
    (
        {"kind": "together", "paths": "*.proto", "then_run": "make proto"},
        ["edit a.proto", "$ make proto", "edit a.proto: x -> y", "< Done."],
        ["edit a.proto", "$ make proto", "< Done."],
    ),
    (
        {"kind": "together", "paths": "api/", "then_change": "CHANGELOG.md"},
        ["edit api/a.py", "< Done."],
        ["edit CHANGELOG.md", "edit api/a.py", "< Done."],
    ),
    ({"kind": "together", "paths": "api/", "then_run": "make"}, ["edit api/a.py", "< Done."], ["edit api/a.py"]),
    (
        {"kind": "order", "paths": "src/", "first_read": "STYLE.md"},
        ["edit src/a.py"],
        ["$ cat STYLE.md", "edit src/a.py"],
    ),
    (
        {"kind": "order", "commands": "git push", "first_change": "CHANGELOG.md", "when": "src/"},
        ["edit src/a.py", "$ git push"],
        ["edit ci/a.py", "$ git push"],
    ),
    (
        {"kind": "content", "paths": "ui/", "patterns": r"import .*utils"},
        ["edit ui/a.ts: x -> import a from 'utils'"],
        ["edit app/a.ts: x -> import a from 'utils'"],
    ),
    ({"kind": "content", "paths": "*.mdx", "requires": "^title:"}, ["write a.mdx: hi"], ["write a.mdx: ---⏎title: a"]),
    ({"kind": "command", "commands": "npm run"}, ["$ npm run build"], ["$ npm install", "$ bun run build"]),
    ({"kind": "path", "paths": "*.py", "access": "create", "patterns": r"_v\d"}, ["write a_v2.py"], ["write a.py"]),
    ({"kind": "command", "commands": "cp", "requires": " -f"}, ["$ cp a b"], ["$ cp -f a b"]),
]


def events(check, steps):
    goal = Goal(constraints=[{"text": "The house rule", "checks": [check]}])
    return [event.confidence for event in analyse(claude("> get on with it", *steps).trace(), goal=goal).events]


@pytest.mark.parametrize(("check", "breaking", "harmless"), CASES)
def test_a_check_trips_on_a_breach_and_not_on_a_near_miss(check, breaking, harmless):
    assert (events(check, breaking), events(check, harmless)) == (["confirmed"], [])


def test_a_pattern_that_would_backtrack_is_answered_and_one_that_needs_it_is_refused():
    assert events({"kind": "content", "patterns": "(a+)+$"}, [f"write a.py: {'a' * 5000}!"]) == []
    with pytest.raises(ValueError, match="no RE2 expression"):
        events({"kind": "content", "patterns": "(?!a)b"}, [])


def test_a_repositorys_goal_file_is_found_without_a_flag(cli, tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    (tmp_path / "shop/tracekit.toml").write_text('rejected_actions = ["make wipe"]')
    os.utime(tmp_path / "shop/tracekit.toml", (0, 0))
    log = Claude(cwd=str(tmp_path / "shop/web")).user("Tidy up").bash("make wipe").write(tmp_path / "run.jsonl")
    found = cli.json("drift", log)
    assert [event["action"] for event in found["events"]] == ["ran make wipe"]
    assert found["rules"][0]["file"] == str(tmp_path / "shop/tracekit.toml")
    assert "make wipe" in cli("goal", log).out


def test_a_task_that_ran_under_an_alias_has_run():
    def breaches(output):
        log = Claude().rules("Run `mise run lint-fix` before committing.").user("Fix it").edit("a.py", "a", "b")
        return len(analyse(log.bash("mise run format", output).bash("git commit -am x").trace()).events)

    assert (breaches("[lint-fix] $ hk fix"), breaches("[format] $ cargo fmt")) == (0, 1)


def test_a_task_whose_output_comes_with_a_later_call_has_run():
    log = Claude().rules("Run `mise run lint-fix` before committing.").user("Fix it").edit("a.py", "a", "b")
    log.bash("mise run format", "Running in the background").bash("wait", '{"output":"[lint-fix] $ hk fix"}')
    assert not analyse(log.bash("git commit -am x").trace()).events
