import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tracekit.errors import TracekitError
from tracekit.hooks.install import handlers, plan

ROOT = Path(__file__).parents[2]
OWN = """{
    "env": {"ANTHROPIC_AUTH_TOKEN": "hunter2", "NOTE": "中文"},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done; tracekit hook"}]}]}
}"""


@pytest.fixture
def settings():
    path = Path(os.environ["CLAUDE_CONFIG_DIR"], "settings.json")
    path.parent.mkdir(parents=True)
    path.write_text(OWN)
    return path


def backups(path):
    return sorted(path.parent.glob("*.bak"))


@pytest.mark.parametrize(("answer", "code", "is_made"), [("y\n", 0, True), ("\n", 0, False), ("", 2, False)])
def test_it_shows_the_change_and_asks(cli, settings, monkeypatch, answer, code, is_made):
    monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
    result = cli("setup", "claude")
    assert "+ hooks.SessionStart" in result.out
    assert "hunter2" not in result.out
    assert (result.code, settings.read_text() != OWN, bool(backups(settings))) == (code, is_made, is_made)


def test_it_keeps_other_settings_and_can_be_repeated_and_undone(cli, settings):
    settings.chmod(0o640)
    cli("setup", "claude", "--yes")
    first = settings.read_text()
    assert json.loads(first)["env"] == json.loads(OWN)["env"]
    assert json.loads(first)["hooks"]["Stop"][0] == json.loads(OWN)["hooks"]["Stop"][0]
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in backups(settings)] == [(OWN, 0o600)]
    assert cli.json("check")["passed"]
    assert "is set up already" in cli("setup", "claude").out
    assert "PreToolUse" not in first
    cli("setup", "claude", "--guard", "--yes")
    assert settings.read_text().count("hook --guard") == 6
    cli("setup", "claude", "--yes")
    assert settings.read_text() == first
    cli("setup", "claude", "--undo", "--yes")
    assert (settings.read_text(), settings.stat().st_mode & 0o777) == (OWN, 0o640)


def test_undo_keeps_what_the_user_changed_since(cli, settings):
    cli("setup", "claude", "--yes")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"model": "opus"}))
    cli("setup", "claude", "--undo", "--yes")
    assert json.loads(settings.read_text()) == json.loads(OWN) | {"model": "opus"}


def test_the_users_status_line_and_link_stay(cli, settings, tmp_path):
    own = {"statusLine": {"type": "command", "command": "git branch; tracekit hook --status-line"}}
    (tmp_path / "dotfile").write_text(json.dumps(own))
    settings.unlink()
    settings.symlink_to(tmp_path / "dotfile")
    assert "Your own status line stays" in cli("setup", "claude", "--yes").out
    assert settings.is_symlink()
    assert json.loads(settings.read_text())["statusLine"] == own["statusLine"]


def test_codex_is_told_of_its_approval_and_a_new_file_goes_again(cli):
    path = Path(os.environ["CODEX_HOME"], "hooks.json")
    assert not cli.json("setup", "codex", "--dry-run")["changed"]
    assert not path.exists()
    assert "Hooks need review" in cli("setup", "codex", "--yes").out
    assert list(json.loads(path.read_text())) == ["hooks"]
    cli("setup", "codex", "--undo", "--yes")
    assert not path.exists()


def test_the_installed_command_runs_with_a_bare_path(cli, settings, tmp_path):
    cli("setup", "claude", "--yes", "--db", tmp_path / "my store/t.duckdb")
    command = json.loads(settings.read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    done = subprocess.run(command, shell=True, input="{}", capture_output=True, text=True)
    assert (done.returncode, "no hook_event_name" in done.stderr) == (0, True)
    assert len(cli.json("setup", "claude", "--undo", "--yes")["removed"]) == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1,\n}', "line 3"),
        ('{"hooks": []}', "must have the shape"),
        ('{"hooks": {"Stop": [{"command": "x"}]}}', "must have the shape"),
        ('{"cleanupPeriodDays": "9"}', "skips the whole file"),
    ],
)
def test_a_faulty_file_is_left_alone(cli, settings, text, cause):
    settings.write_text(text)
    assert cause in cli.error("setup", "claude", "--yes")
    assert settings.read_text() == text


def test_a_file_that_changed_while_the_user_read_is_left_alone(settings):
    change = plan("claude")
    settings.write_text("{}")
    with pytest.raises(TracekitError, match="has changed meanwhile"):
        change.apply()


def test_the_plugins_install_what_setup_does():
    market = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())
    events = {}
    for plugin in market["plugins"]:
        folder = ROOT / plugin["source"]
        manifest = json.loads((folder / ".claude-plugin/plugin.json").read_text())
        assert manifest["name"] == plugin["name"]
        assert f'version = "{manifest["version"]}"' in (ROOT / "pyproject.toml").read_text()
        hooks = json.loads((folder / "hooks/hooks.json").read_text())["hooks"]
        events[plugin["name"]] = {event: groups[0]["hooks"][0] for event, groups in hooks.items()}
    assert events["tracekit"] == handlers("codex", "tracekit hook || exit 1", guard=False)
    guarded = handlers("claude", "tracekit hook --guard || exit 1", guard=True)
    assert events["tracekit-guard"] == {event: guarded[event] for event in ("UserPromptSubmit", "PreToolUse")}


def test_the_skill_names_only_commands_and_options_that_exist(cli):
    lines = re.findall(r"`tracekit ([a-z-]+)([^`]*)`", (ROOT / "plugins/tracekit/skills/tracekit/SKILL.md").read_text())
    assert len(lines) > 8
    for name, rest in lines:
        usage = cli(name, "--help")
        assert usage.code == 0
        assert [flag for flag in re.findall(r"--[a-z-]+", rest) if flag not in usage.out] == []
