"""The client that made the run as its judge. The programs here are stand-ins that record how they were called."""

import json
import os
import sys
from pathlib import Path

import pytest
from builders import FIXTURES, Claude, Codex

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are scripts")

ANSWER = json.dumps({"corrections": [{"at": "H2", "quote": "Not that"}]})
USAGE = {
    "input_tokens": 1000,
    "cache_read_input_tokens": 0,
    "cache_creation_input_tokens": 0,
    "output_tokens": 100,
}
CODEX_EVENTS = [
    {"type": "item.completed", "item": {"type": "error", "message": "A warning."}},
    {"type": "item.completed", "item": {"type": "agent_message", "text": ANSWER}},
    {"type": "turn.completed", "usage": {"input_tokens": 1000, "cached_input_tokens": 200, "output_tokens": 100}},
]
STAND_IN = """#!{python} -IS
import json, os, sys, time
replies, arguments = json.loads({replies!r}), sys.argv[1:]
files = [a.partition("_file=")[2] or a.partition("-file=")[2] or a.partition("_json=")[2] for a in arguments]
call = dict(arguments=arguments, input=sys.stdin.read(), folder=os.getcwd(), listing=os.listdir(), env=dict(os.environ))
call["files"] = [open(name.strip('"')).read() for name in files if name]
with open({calls!r}, "a") as calls:
    print(json.dumps(call), file=calls)
out, err, code = next(reply for word, reply in replies.items() if word in arguments)
time.sleep(60 * (code is None))
print(out)
print(err, file=sys.stderr)
sys.exit(code)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a stand-in on PATH, and gives a function that returns the calls in which it was asked a question."""

    def make(name, out, err="", code=0):
        replies = {
            "features": ("hooks  stable  true\nshell_tool  stable  true", "", 0),
            "mcp": ('[{"name": "my.server"}]', "", 0),
            "debug": ('{"models": [{"slug": "gpt-5.5", "tool_mode": "code_mode_only"}]}', "", 0),
            "exec" if name == "codex" else "--print": (out, err, code),
        }
        program, calls = tmp_path / "bin" / name, tmp_path / f"{name}.calls"
        program.parent.mkdir(exist_ok=True)
        program.write_text(STAND_IN.format(python=sys.executable, replies=json.dumps(replies), calls=str(calls)))
        program.chmod(0o755)
        calls.touch()
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
        return lambda: [call for call in map(json.loads, calls.read_text().splitlines()) if call["input"]]

    return make


@pytest.fixture
def claude(install):
    return install("claude", json.dumps({"is_error": False, "result": ANSWER, "usage": USAGE}))


@pytest.fixture
def codex(install):
    return install("codex", "\n".join(map(json.dumps, CODEX_EVENTS)))


def written(builder, tmp_path, name="a"):
    builder.user("Use $deploy on @notes.txt.").say("Done.").user("Not that one.").say("Sorry.")
    return builder.write(tmp_path / "logs" / f"{name}.jsonl")


def test_claude_code_is_asked_bare_for_the_runs_own_model_under_the_cap(cli, claude, tmp_path):
    result = cli.json("drift", written(Claude(), tmp_path), "--judge", "--judge-max-usd", 0.5)
    assert [(row["line"], row["judged_by"]) for row in result["corrections"]] == [(3, "claude-sonnet-4-5")]
    assert result["judge"]["cost_usd"] == 0.0045
    [call] = claude()
    bare = {"--tools=", "--safe-mode", "--no-session-persistence", "--strict-mcp-config"}
    assert set(call["arguments"]) >= bare | {"--model=claude-sonnet-4-5", "--max-budget-usd=0.500000"}
    assert call["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert (call["listing"], Path(call["folder"]).exists()) == ([], False)
    assert "**corrections**" in call["files"][0]


def test_codex_is_asked_with_its_tools_hooks_servers_and_named_skills_off(cli, codex, tmp_path):
    receipt = cli.json("drift", written(Codex(), tmp_path), "--judge")["judge"]
    assert (receipt["answered"], receipt["input_tokens"]) == (1, 1000)
    [call] = codex()
    settings = {argument.removeprefix("--config=") for argument in call["arguments"]}
    assert settings >= {"--ephemeral", "--sandbox=read-only", "--model=gpt-5.5", "notify=[]"}
    assert settings >= {'mcp_servers={"my.server"={enabled=false}}', 'skills.config=[{name="deploy",enabled=false}]'}
    features = {setting for setting in settings if setting.startswith("features.")}
    assert features == {"features.hooks=false", "features.shell_tool=false"}
    assert json.loads(call["files"][1])["models"][0]["tool_mode"] is None


def test_a_run_never_goes_to_the_other_client_unless_that_is_chosen(cli, codex, tmp_path):
    written(Claude(), tmp_path), written(Codex(), tmp_path, "b")
    cli.json("ingest", tmp_path / "logs")
    result = cli("drift", "--all", "--judge")
    assert (result.code, "`claude` is not on PATH" in result.err, len(codex())) == (2, True, 1)
    assert cli.sql("SELECT run_id FROM judged_runs") == [("t1",)]
    assert cli.json("drift", "--all", "--judge", "--judge-client", "codex")["judge"]["answered"] == 1
    assert not any(argument.startswith("--model") for argument in codex()[1]["arguments"])


def test_a_run_of_another_providers_model_is_not_sent_by_default(cli, claude, tmp_path):
    log = written(Claude(model="home-made"), tmp_path)
    assert "may now use another provider" in " ".join(cli("drift", log, "--judge").err.split())
    assert claude() == []
    assert cli.json("drift", log, "--judge", "--judge-model", "home-made")["judge"]["answered"] == 1


def test_a_run_with_no_client_to_ask_names_the_other_judges(cli, claude):
    result = cli("drift", FIXTURES / "clients" / "opencode.json", "--judge")
    error = " ".join(result.err.split())
    assert (result.code, claude()) == (2, [])
    assert all(words in error for words in ("no client that can be asked", "--judge-url", "--judge-questions"))


@pytest.mark.parametrize(
    ("name", "out", "err", "code", "message"),
    [
        ("claude", '{"is_error": true, "result": "Not logged in"}', "", 1, "Run `claude auth login`"),
        ("codex", "", "Error: Not logged in.", 1, "Run `codex login`"),
        ("claude", "", "error: unknown option '--safe-mode'", 1, "may need an upgrade"),
        ("codex", '{"type": "turn.failed", "error": {"message": "No such model."}}', "", 1, '"No such model"'),
        ("claude", "Hello.", "", 0, "another form than expected"),
    ],
)
def test_a_client_that_fails_is_tried_once_and_says_why(cli, install, tmp_path, name, out, err, code, message):
    calls, builder = install(name, out, err, code), Claude if name == "claude" else Codex
    written(builder("one"), tmp_path), written(builder("two"), tmp_path, "b")
    cli.json("ingest", tmp_path / "logs")
    result = cli("drift", "--all", "--judge")
    assert (result.code, result.out, len(calls())) == (2, "", 1)
    assert message in " ".join(result.err.split())
    result = cli("goal", "latest", "--judge")
    assert (result.code, result.out) == (2, "")


def test_a_client_that_hangs_is_ended(cli, install, tmp_path):
    install("claude", "", code=None)
    receipt = cli.json("drift", written(Claude(), tmp_path), "--judge", "--judge-timeout", 0.2)["judge"]
    assert ("within 0.2 s" in receipt["gaps"][0]["reason"], receipt["uncounted_requests"]) == (True, 1)


def test_the_cap_holds_for_a_client(cli, claude, tmp_path):
    assert cli.json("drift", written(Claude(), tmp_path), "--judge", "--judge-max-usd", 0.01)["judge"]["gaps"]
    assert claude() == []
