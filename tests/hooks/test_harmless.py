"""Whatever goes wrong, the call goes through, and `check` says why."""

import json
import os
import re
import subprocess
import sys
import time
from subprocess import Popen

import pytest
from builders import Claude, Codex
from stories import claude, codex

from tracekit.errors import StoreLockedError
from tracekit.hooks import background
from tracekit.hooks.event import Event
from tracekit.hooks.remembered import remembered
from tracekit.support import hook_failures, resources
from tracekit.support.folder import StoreFolder
from tracekit.workspace import Workspace

RULES, BREACH = "> Never run pip install.", "$ pip install redis"


def breach(path, **fields):
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "pip install redis"}}
    return json.dumps({"session_id": "s1", "transcript_path": str(path), **call, **fields}).encode()


@pytest.mark.parametrize("words", ["hook --gaurd", "--guard hook extra", "hook --db", "hook --guard --status-line"])
def test_a_wrong_flag(client, tmp_path, words):
    assert client.raw(breach(claude(RULES).write(tmp_path / "s1.jsonl")), *words.split()) == ""
    assert re.search("does not take|has no effect", client.failures()[0])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (b"", "not JSON"),
        (b"\xff{", "not JSON"),
        (b"[]", "not a JSON object"),
        (b"{}", "no hook_event_name"),
        (breach("gone.jsonl"), "gone.jsonl: No such file"),
        (breach("", transcript_path=None), "keeps no log"),
        (breach(__file__), "is not a log of Claude Code or Codex"),
    ],
)
def test_bad_input(client, given, cause):
    assert client.raw(given, "hook", "--guard") == ""
    assert cause in client.failures()[0]


def test_an_unknown_event_is_no_error(client):
    assert (client.send(claude(RULES), "Notification", "--guard"), client.failures()) == ("", [])


def test_a_half_written_line_lets_the_call_through_and_is_read_once_it_is_whole(client, tmp_path):
    whole, path = claude(RULES, "< Yes.", "> Do not change a.py.").bytes(), tmp_path / "s1.jsonl"
    path.write_bytes(whole[:-30])
    assert client.raw(breach(path), "hook", "--guard") == ""
    assert "half written" in client.failures()[0]
    path.write_bytes(whole)
    assert "Do not change a.py" in client.raw(
        breach(path, tool_input={"command": "rm /work/shop/a.py"}), "hook", "--guard"
    )


def test_a_damaged_state_is_made_again(client):
    assert client.stops(claude(RULES), BREACH)
    files = list(StoreFolder.find().cache_of("s1").iterdir())
    for path in files:
        path.write_bytes(path.read_bytes()[:-40])
    assert files
    assert client.stops(claude(RULES), BREACH)


def test_the_guard_works_where_nothing_can_be_saved(client, tmp_path):
    (tmp_path / "file").touch()
    assert client.before(claude(RULES), BREACH, flags=("--guard", "--db", tmp_path / "file/traces.duckdb"))
    assert "file" in client.failures()[0]


def test_check_counts_repeats_and_drops_old_errors(client, cli, monkeypatch):
    for _ in range(3):
        client.raw(b"{}", "hook")
    assert ["3 times" in message for message in client.failures()] == [True]
    assert cli("check", "--strict").code == 1
    later = time.time() + 8 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.failures() == []


def test_the_error_file_is_bounded_and_holds_no_key(monkeypatch):
    monkeypatch.setattr(hook_failures, "_MAX_BYTES", 1000)
    for _ in range(50):
        hook_failures.record("Stop", ValueError("bad sk-ant-api03-" + "aB3xQ9zK" * 6))
    assert hook_failures.file().stat().st_size < 1200
    assert {failure.message for _, failure in hook_failures.read()} == {"ValueError: bad [masked]"}


def run_jobs(client):
    for *_, job, event, db in client.jobs:
        background.work(job, Event(event.encode()), db)


def test_a_stop_ingests_the_run_with_its_subagents_later(client, cli):
    Claude(agentId="a1", isSidechain=True).user("Help.").say().write(client.folder / "s1/subagents/agent-a1.jsonl")
    for other in (Codex("t2", session_id="t1", parent_thread_id="t1"), Codex("t3", session_id="t3")):
        other.user("Help.").say().write(client.path(other))
    assert [client.send(tell(RULES, "< Done."), "Stop") for tell in (claude, codex)] == ["", ""]
    assert not StoreFolder.find().db.exists()
    run_jobs(client)
    assert cli.sql("SELECT run_id FROM runs ORDER BY 1") == [("agent-a1.s1",), ("s1",), ("t1",), ("t2",)]


def test_a_locked_store_is_reported(client, monkeypatch):
    def locked(*_):
        raise StoreLockedError("The store is in use.")

    monkeypatch.setattr(Workspace, "ingest", locked)
    client.send(claude(RULES), "Stop")
    run_jobs(client)
    assert "failed on Stop" in client.failures()[0]


def test_forget_removes_the_saved_state(client, cli):
    client.stops(claude(RULES, "< Done."), BREACH)
    cli("ingest", client.folder)
    assert cli("forget", "s1", "--yes").code == 0
    assert not list(StoreFolder.find().kept.rglob("hook-*"))


def test_a_call_imports_nothing_heavy_even_with_a_goal_file(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "tracekit.toml").write_text('rejected_actions = ["pip install redis"]')
    given = breach(claude("> Go.", log=Claude(cwd=str(tmp_path))).write(tmp_path / "s1.jsonl"))
    command = [sys.executable, "-X", "importtime", "-m", "tracekit", "hook", "--guard"]
    _, second = (subprocess.run(command, input=given, capture_output=True, check=True) for _ in range(2))
    assert b"tracekit.toml" in second.stdout
    assert not re.search(rb"duckdb|pydantic|polars|typer|rich", second.stderr)


def test_the_background_process_does_its_job(tmp_path, monkeypatch):
    started, given = [], breach(claude(RULES).write(tmp_path / "s1.jsonl"), hook_event_name="UserPromptSubmit")
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **how: started.append(Popen(*args, **how)))
    (tmp_path / "json.py").write_text("raise SystemExit(3)")  # a module of the user's project
    background.start("follow", Event(given), None)
    assert started[0].wait() == 0
    assert "hook-rules" in os.listdir(StoreFolder.find().cache_of("s1"))


def test_a_remembered_pattern_is_the_same_pattern(monkeypatch):
    event, source = Event(b'{"session_id": "s1"}'), r"(?P<word>[a-zé]+)(?= 别)"
    with remembered(event, None):
        first = re.compile(source, re.IGNORECASE)
    re.purge()
    with monkeypatch.context() as patch:
        patch.setattr(re._parser, "parse", None)
        with remembered(event, None):
            second = re.compile(source, re.IGNORECASE)
    assert second is not first
    assert second == first
    assert second.search("no CAFÉ 别")["word"] == "CAFÉ"


def test_a_word_list_is_parsed_once_for_all_calls(tmp_path, monkeypatch):
    event, words = Event(json.dumps({"session_id": "s1", "cwd": str(tmp_path)}).encode()), tmp_path / "words.toml"
    for text in ('ban = "never"', "not read again"):
        words.write_text(text)
        monkeypatch.setattr(resources, "parsed", {})
        with remembered(event, None):
            assert resources.shipped_toml(words) == {"ban": "never"}
