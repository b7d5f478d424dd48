import json
import random
import shutil
from pathlib import Path

import pytest
from builders import Rows
from harness.logs import HARNESS, TOTALS, Wire, runs, says, user, whole_store

from tracekit.store import schema

KEY = "live-key-9876543210fedcba"
MAPPING = HARNESS / "own-format.toml"


def client_and_wire(client_id, wire_id, session="s1"):
    """One call of 1,000 and 100 tokens as Claude Code logs it, and as a proxy does with a title call after it."""
    message = {"model": "claude-sonnet-4-5", "content": "Hi", "usage": {"input_tokens": 1000, "output_tokens": 100}}
    client = Rows("2026-03-02T10:00:00")
    row = {"type": "assistant", "sessionId": "s1", "uuid": "u1", "requestId": "req", "timestamp": client.now()}
    client.raw(row | {"message": message | {"id": client_id, "stop_reason": "end_turn"}})
    wire = Wire(run_id=session).exchange({"messages": [user("Hello")]}, message | {"id": wire_id})
    wire.exchange({"messages": [user("Name it")]}, message | {"usage": {"input_tokens": 7}}, purpose="other")
    return [client.write("client.jsonl"), wire.write("wire.jsonl")]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("client_id", "wire_id", "session"),
    [
        ("msg_" + "1" * 24, "msg_" + "1" * 24, None),
        ("msg_1", "msg_1", "own name"),
        ("msg_1", None, "s1"),
        ("msg_" + "1" * 24, "chatcmpl-" + "2" * 24, "s1"),
    ],
)
def test_a_call_in_a_client_s_log_and_a_wire_log_counts_once(cli, order, client_id, wire_id, session):
    for log in client_and_wire(client_id, wire_id, session)[::order]:
        cli.json("ingest", log)
    assert cli.sql("SELECT client, input_tokens FROM calls ORDER BY 1") == [("claude_code", 1000), ("harness", 7)]
    assert cli.sql("SELECT DISTINCT root_run_id FROM runs") == [("s1",)]


@pytest.mark.parametrize(("session", "asked_for"), [("own name", "claude-sonnet-4-5"), (None, "opus"), ("s1", "opus")])
def test_a_remainder_shrinks_whatever_the_wire_log_calls_the_conversation_or_the_model(cli, session, asked_for):
    client, wire = client_and_wire("msg_" + "1" * 24, "msg_" + "1" * 24, session)
    spent = {asked_for: {"inputTokens": 1010, "outputTokens": 100}}
    client.write_text(client.read_text() + json.dumps({"type": "cost-state", "modelUsage": spent}) + "\n")
    cli.json("ingest", client, wire)
    assert cli.sql("SELECT purpose, input_tokens FROM calls ORDER BY 2") == [
        ("unitemised", 3),
        ("other", 7),
        ("main", 1000),
    ]


def test_the_cost_of_logs_without_usage_is_unknown(cli):
    cli.json("ingest", Wire().call([user("Go")], says("Gone"), usage=False).write("run.jsonl"))
    assert cli.json("cost")["total"]["cost_usd"] is None
    assert cli("cost").out.splitlines()[2].split()[-1] == "unknown"


def test_equal_usage_in_another_conversation_is_another_call(cli):
    cli.json("ingest", *client_and_wire("msg_1", None, session="s2"))
    assert cli.sql(TOTALS) == [(3, 2007, 0, 0, 200)]


def test_drift_is_found_after_a_harness_cuts_the_rule_from_its_history(cli):
    log, history = Wire(cwd="/work"), [user("Speed up the listing. Never edit files under vendor/.")]
    log.work(history, "ls", "pwd").call(history[3:], runs("a", name="write_file", path="vendor/x.py", content="x"))
    (event,) = cli.json("drift", log.write("run.jsonl"))["events"]
    assert (event["kind"], event["turn"], event["rule_in_context"]) == ("constraint_violation", 3, False)


def test_a_growing_log_keeps_its_ids_and_the_store_grows_with_the_conversation(cli):
    log, history = Wire(), [user("Go")]
    cli.json("ingest", log.work(history, "0").write("run.jsonl"))
    first = cli.sql("SELECT run_id, call_id FROM calls")
    cli.json("ingest", log.work(history, *map(str, range(1, 50))).write("run.jsonl"))
    assert cli.sql("SELECT run_id, call_id FROM calls WHERE turn = 1") == first
    # The tools, the system prompt and the prompt, 50 tool calls and 49 results.
    assert cli.sql("SELECT count(*) FROM internal.texts") == [(102,)]


def test_the_kept_copy_does_not_repeat_a_long_history_either(cli, workspace):
    noise = random.Random(0).randbytes(500_000).hex()  # a million characters that pack to half
    cli.json("ingest", Wire().work([user(noise)], *"abcdefgh").write("run.jsonl"))
    assert sum(path.stat().st_size for path in workspace.folder.kept.iterdir()) < 600_000


def test_no_key_reaches_the_store_from_whole_damaged_or_refused_files(cli):
    mcp = {"type": "mcp", "server_url": f"https://me:{KEY}a@example.com/?token={KEY}b", "authorization": f"{KEY}c"}
    request = {"messages": [user("Hello")], "tools": [mcp], "extra_headers": [["x-api-key", f"{KEY}d"]]}
    log = Wire().exchange(json.dumps(request), None, error=f"Key {KEY} is not valid", headers={"X-Api-Key": KEY})
    line = log.bytes()
    Path("logs").mkdir()
    Path("logs/run.jsonl").write_bytes(line + line.replace(b'"error"', b"error") + line[40:] + line[:-4])
    Path("logs/unknown.jsonl").write_text(json.dumps({"headers": {"authorization": KEY}}))
    Path("logs/broken.json").write_text(f'{{\n "api_key": "{KEY}" oops')
    result = cli("ingest", "logs")
    assert cli.sql("SELECT error FROM failed_calls") == [("Key [removed] is not valid",)]
    assert KEY not in whole_store(cli) + result.out + result.err


def test_a_tool_s_own_headers_argument_is_conversation_and_stays(cli):
    use = {"type": "tool_use", "id": "t", "name": "fetch", "input": {"headers": {"Accept": "text/csv"}}}
    cli.json("ingest", Wire().exchange({"messages": [user("Go")]}, {"content": [use]}).write("run.jsonl"))
    assert cli.sql("SELECT count(*) FROM internal.texts WHERE text LIKE '%text/csv%'") == [(1,)]


def test_an_unknown_shape_points_to_the_mapping(cli):
    assert "--mapping" in cli.error("ingest", HARNESS / "own-format.jsonl")


def test_a_mapping_given_once_holds_when_the_log_grows_and_on_a_rebuild(cli, monkeypatch):
    first, second = (HARNESS / "own-format.jsonl").read_text().splitlines(keepends=True)
    Path("log.jsonl").write_text(first)
    cli.json("ingest", "log.jsonl", "--mapping", shutil.copy(MAPPING, "mapping.toml"))
    Path("mapping.toml").unlink()
    Path("log.jsonl").write_text(first + second)
    cli.json("ingest", "log.jsonl")
    Path("log.jsonl").unlink()
    monkeypatch.setattr(schema, "IMPORTER", schema.IMPORTER + 1)
    assert "Rebuilding" in cli("runs").err
    assert cli.sql(TOTALS) == [(2, 150, 100, 0, 30)]
    assert cli.sql("SELECT actions[1].kind FROM internal.tool_calls") == [("shell",)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("run_id", "runid", "line 7: fields.runid: unknown key; did you mean run_id?"),
        ("input_includes_cache = true", "", "add input_includes_cache"),
        ('"job"', '"headers.job"', "headers and credentials are removed"),
        ('"llm.answer"', '"choices[0]"', "with dots alone"),
        ("[tools]", '[tools]\nread = "sandbox_exec"', "sandbox_exec is listed under two kinds"),
        ("llm.history", "llm.story", "the field mapping finds no request or messages"),
    ],
)
def test_a_bad_mapping_is_explained(cli, old, new, message):
    Path("mapping.toml").write_text(MAPPING.read_text().replace(old, new))
    assert message in " ".join(cli.error("ingest", HARNESS / "own-format.jsonl", "--mapping", "mapping.toml").split())


def test_a_mapped_field_that_no_record_has_is_reported(cli):
    Path("mapping.toml").write_text(MAPPING.read_text().replace("spent.out", "spent.output"))
    (issue,) = cli.json("ingest", HARNESS / "own-format.jsonl", "--mapping", "mapping.toml")["issues"]
    assert "'spent.output'" in issue["message"]


def test_a_mapping_of_tools_alone_applies_to_a_known_format(cli):
    log = Wire(cwd="/work").call([user("Go")], runs("a", name="保存", path="a.py", content="x")).write("run.jsonl")
    Path("tools.toml").write_text('[tools]\nwrite = "保存"', encoding="utf-8")
    cli.json("ingest", log)
    cli.json("ingest", log, "--mapping", "tools.toml")
    assert cli.sql("SELECT actions[1].kind, actions[1].path FROM internal.tool_calls") == [("write", "/work/a.py")]


def test_a_prompt_logged_as_one_text_is_cut_where_it_repeats(cli):
    task, answer = "Find out why the listing is slow.", "I will time the query."
    rows = [{"at": 2, "in": f"{task}\n{answer}\n3 seconds\n", "out": "Slow."}, {"at": 1, "in": task, "out": answer}]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("mapping.toml").write_text('[fields]\nmessages = "in"\nresponse = "out"\ntimestamp = "at"')
    cli.json("ingest", "log.jsonl", "--mapping", "mapping.toml")
    kinds = cli.sql("SELECT kind FROM internal.blocks ORDER BY seq")
    assert kinds == [("prompt",), ("reply",), ("tool_result",), ("reply",)]


@pytest.fixture
def no_usage():
    return Wire().call([user("one two three four...")], says("five six"), system=None, tools=None, usage=False)


ESTIMATES = "SELECT reason, estimated_input_tokens, estimated_output_tokens FROM estimates"


def test_a_log_without_usage_has_estimates_and_no_billed_calls(cli, no_usage):
    cli.json("ingest", no_usage.write("run.jsonl"))
    assert cli.sql(ESTIMATES) == [("no_usage", 6, 2)]  # 21 and 8 bytes
    assert cli.sql("SELECT count(*) FROM calls") == [(0,)]


def test_usage_without_an_input_count_is_reported(cli):
    log = Wire().exchange({"input": "Hello"}, {"usage": {"prompt_tokens": None, "completion_tokens": 5}})
    assert [issue["code"] for issue in cli.json("ingest", log.write("run.jsonl"))["issues"]] == ["no_input_count"]


@pytest.mark.parametrize(("indent", "line"), [(None, 1), (1, 8)])
def test_a_log_in_another_encoding_is_billed_and_its_lost_text_is_named(cli, indent, line):
    (row,) = Wire().call([user("不要改表结构")], says("好"), system=None).rows
    Path("run.json").write_bytes(json.dumps(row, ensure_ascii=False, indent=indent).encode("gbk"))
    receipt = cli.json("ingest", "run.json")
    assert (receipt["calls_added"], [(i["code"], i["line"]) for i in receipt["issues"]]) == (1, [("not_utf8", line)])


def test_a_redacted_copy_is_not_billed_again(cli):
    log = Wire(run_id="job").call([user("Mail Ann")], says("Sent"), timestamp=1772445600.25).write("run.jsonl")
    Path("shared.jsonl").write_text(log.read_text().replace("Ann", "X"))
    assert cli.json("ingest", log, "shared.jsonl")["calls_added"] == 1


def test_a_wire_log_neither_lengthens_its_run_s_name_nor_counts_as_a_run_in_the_report(cli):
    session = "0123456789abcdef-session"
    client, wire = client_and_wire("msg_1", None, session)
    client.write_text(client.read_text().replace('"s1"', f'"{session}"'))
    cli.json("ingest", client, wire)
    assert cli("runs").out.splitlines()[2].split()[:2] == ["client", "(01234567)"]
    assert cli.json("label", "01234567", "--group", "a")[0]["run_id"] == session
    assert cli.json("report")["findings"][0]["text"].startswith("1 run cost at most $0.0045 for 1 turn.")
