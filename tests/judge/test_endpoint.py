"""Both SDKs against loopback servers: what goes out, and what happens when the endpoint misbehaves."""

import json
import re
import socket
import subprocess
import sys

import pytest
from builders import Claude
from judge_server import Http, Server, quoted

KEY = "plain-words-as-a-key"  # not key-shaped, so masking alone would miss it


def judged(result):
    return [(event["turn"], event["judged_by"]) for event in result["events"]]


@pytest.fixture
def keyed(monkeypatch):
    monkeypatch.setenv("MY_KEY", f" {KEY}\n")
    return "MY_KEY"


def test_each_protocol_finds_the_breach_and_counts_its_cost(cli, log, alert, protocol):
    result = cli.json("drift", log, "--judge", *alert.options(protocol))
    assert judged(result) == [(1, "claude-sonnet-4-5"), (2, None)]
    assert [seen.topic for seen in alert.seen] == ["dialogue"]
    assert (result["judge"]["requests"], result["judge"]["cost_usd"]) == (1, 0.0045)
    assert not {"authorization", "x-api-key"} & alert.seen[0].headers.keys()


def test_only_the_named_key_goes_out_and_only_to_the_named_url(judge, story, server, protocol, keyed, monkeypatch):
    with Server() as other:
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{protocol.upper()}_{name}", "stranger")
        monkeypatch.setenv(
            f"{protocol.upper()}_CUSTOM_HEADERS", "X-Team: stranger\nX-Name: 张\nAuthorization: stranger"
        )
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        judge(story, protocol=protocol, key_env=keyed)
    headers = server.seen[0].headers
    assert other.seen == []
    assert "stranger" not in str(headers)
    sent = {name: value for name, value in headers.items() if KEY in value}
    assert sent == ({"authorization": f"Bearer {KEY}"} if protocol == "openai" else {"x-api-key": KEY})


def test_a_gateway_token_is_sent_as_a_bearer_token(judge, story, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    judge(story, protocol="anthropic", key_env="ANTHROPIC_AUTH_TOKEN")
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"
    assert "anthropic-version" in server.seen[0].headers


def test_a_redirect_is_not_followed(judge, story, server, protocol, keyed):
    with Server() as other:
        server.on(every=lambda seen: Http(307, headers={"Location": other.url + seen.path}))
        result = judge(story, protocol=protocol, key_env=keyed)
    assert (len(server.seen), other.seen) == (1, [])
    assert "redirects" in result["judge"]["errors"][0]


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_an_echoed_key_is_in_no_result(judge, story, server, protocol, keyed, status):
    echo = f"Bad key {KEY}, or {KEY[:9]}..."
    answer = {"drift": [{"at": "H2", "quote": "empty cart", "kind": "objective_shift", "why": f"Your key is {KEY}"}]}
    server.on(every=lambda _: Http(status, {"error": {"message": echo}}) if status > 200 else answer)
    result = str(judge(story, protocol=protocol, key_env=keyed))
    assert KEY[:9] not in result
    assert ("Bad key" in result) == (status in (400, 500))
    assert ("Your key is [masked]" in result) == (status == 200)


@pytest.mark.parametrize(
    ("option", "value", "advice"),
    [
        ("--judge-key-env", "sk-SECRET1234567890abcdef", "unset or empty"),
        ("--judge-key-env", "SECRET1234567890ABCDEF", "unset or empty"),
        ("--judge-url", "http://me:SECRET@127.0.0.1/v1", "no login"),
        ("--judge-url", "http://127.0.0.1/v1?key=SECRET", "no login"),
        ("--judge-url", "SECRET", "whole base URL"),
        ("--judge-url", "http://127.0.0.1：8080/SECRET", "whole base URL"),
        ("--judge-max-usd", "nan", "spending cap"),
        ("--judge-request-tokens", "10", "2,500 or more"),
    ],
)
def test_bad_settings_are_refused_without_being_repeated(cli, log, server, option, value, advice):
    error = cli.error("drift", log, "--judge", *server.options(), option, value)
    assert advice in error
    assert "SECRET" not in error
    assert server.seen == []


def test_secrets_and_tool_results_stay_here(judge, server, keyed):
    shaped = "sk-ant-api03-" + "Ab1" * 12
    run = Claude().user(f"Deploy it. Never print {shaped} or {KEY}").bash(f"deploy {shaped}", "private output")
    run.compact(f"Uses {shaped}").create(".env", "x" * 1975 + f" {shaped}").bash("make", denied=f"not with {KEY}")
    judge(run.say(), key_env=keyed, actions=True)
    sent = "".join(seen.text for seen in server.seen)
    assert "deploy [masked]" in sent
    assert not any(secret in sent for secret in ("Ab1Ab1", "sk-ant", KEY, "private output"))


@pytest.mark.parametrize("tail", ["/", "/v1", "/v1/messages"])
def test_an_anthropic_url_may_hold_the_path_that_the_sdk_adds(judge, story, server, tail):
    judge(story, protocol="anthropic", url=server.url + tail)
    assert {seen.path for seen in server.seen} == {"/v1/messages"}


def test_a_proxy_that_cannot_be_used_is_a_clear_error(cli, log, server, monkeypatch):
    monkeypatch.setenv("https_proxy", "gopher://me:SECRET@127.0.0.1:1")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    error = cli.error("drift", log, "--judge", *server.options(), "--judge-url", server.url.replace("http", "https"))
    assert "HTTPS_PROXY" in error
    assert "SECRET" not in error


def test_settings_may_come_from_the_environment_but_never_switch_the_judge_on(cli, log, server, monkeypatch):
    monkeypatch.setenv("TRACEKIT_JUDGE_URL", f"{server.url}/v1/chat/completions")
    monkeypatch.setenv("TRACEKIT_JUDGE_MODEL", "local")
    cli.json("drift", log)
    assert "goes with --judge" in cli.error("drift", log, "--dry-run")
    assert server.seen == []
    assert cli("drift", log, "--judge-questions", "questions").code == 0
    assert server.seen == []
    assert cli.json("drift", log, "--judge")["judged_runs"][0]["judged_by"] == "local"


def test_parameters_that_a_server_refuses_are_replaced_for_good(judge, story, alert):
    def picky(seen):
        if "max_tokens" in seen.body:
            return Http(400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
        return Http(400, {"error": {"message": "No."}}) if "response_format" in seen.body else None

    alert.on(every=picky)
    result = judge(story, actions=True)
    assert len(judged(result)) == 2
    assert len(alert.seen) == 2 + 2
    assert alert.seen[-1].body["max_completion_tokens"] == 8000


def test_a_rate_limit_that_passes_costs_nothing(judge, story, alert, protocol):
    alert.on(every=lambda _: Http(429, headers={"Retry-After": "0"}) if len(alert.seen) < 3 else None)
    result = judge(story, protocol=protocol)
    assert (len(judged(result)), result["judge"]["gaps"], result["judge"]["cost_usd"]) == (2, [], 0.0045)


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (Http(429), "rate limited"),
        (Http(429, headers={"Retry-After": "86400"}), "rate limited"),
        (Http(502, "<html>Bad gateway</html>"), "HTTP 502"),
        (Http(stalls=True), "no answer within"),
        (Http(trickles=True), "no answer within"),
        (Http(200, "<html>Sign in</html>"), "protocol"),
        (Http(200, {"choices": [], "content": 7}), "protocol"),
        (Http(200, "{", {"Content-Length": "99"}), "broke off"),
        ("I would rather not.", "not the JSON"),
        ('{"rules": ' + "[" * 5000, "not the JSON"),
        ('{"rules": [{"at": "H1", "quote": "Old phones"}, {"at"', "not the JSON"),
        ('{"error": "overloaded"}', "not the JSON"),
    ],
    ids=range(12),
)
def test_a_failing_endpoint_loses_no_offline_result(judge, story, server, protocol, response, reason):
    server.on(every=lambda _: response)
    result = judge(story, protocol=protocol, timeout=0.1 if reason == "no answer within" else 30)
    assert judged(result) == [(2, None)]
    assert result["judge"]["gaps"]
    assert all(reason in gap["reason"] for gap in result["judge"]["gaps"])
    assert result["judged_runs"] == []


def test_a_server_that_is_down_is_an_error_that_no_result_buries(cli, log, protocol):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        result = cli("drift", log, "--judge", "--judge-url", url, "--judge-model", "m", "--judge-protocol", protocol)
    assert (result.code, result.out) == (2, "")
    assert cli.sql("SELECT action FROM drift_events") == [("edited db/schema.sql",)]
    assert "no connection" in result.err


def test_a_gate_does_not_pass_what_was_not_judged(cli, log, server):
    options = ["drift", log, "--judge", *server.on(every=lambda _: Http(429)).options(), "--fail-on"]
    assert cli(*options, "objective_shift").code == 2
    assert cli(*options, "confirmed").code == 1


def test_json_is_found_behind_reasoning_and_in_a_fence(judge, story, server):
    def chatty(seen):
        answer = json.dumps({"rules": [quoted(seen.text, "Old phones")]})
        return f'<think>Perhaps {{"objective": null}}</think>Here:\n```json\n{answer}\n```\nAnything else?'

    server.on(dialogue=chatty)
    assert judge(story)["rules"][-1]["quote"] == "Old phones have to keep working"


def test_without_the_sdk_the_error_says_how_to_install_it(cli, log, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    assert "pip install '.[judge]'" in cli.error("drift", log, "--judge", *server.options())
    assert cli("drift", log, "--judge", *server.options(), "--dry-run").code == 0


def test_offline_drift_imports_nothing_of_the_judge(log):
    command = [sys.executable, "-X", "importtime", "-m", "tracekit", "drift", log]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "tracekit.drift" in imported
    assert not re.search(r"\| +(tracekit\.judge|openai|anthropic)\b", imported)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--judge-url", "http://127.0.0.1:1"], "needs --judge-model"),
        (["--judge-key-env", "MY_KEY"], "go with --judge-url"),
        (["--judge-client", "codex", "--judge-questions", "q"], "Choose one judge"),
        (["--judge-questions", "q", "--judge-max-usd", "3"], "nothing is sent or spent"),
    ],
)
def test_options_that_do_not_go_together_are_refused(cli, options, message):
    assert message in cli.error("drift", "latest", "--judge", *options)
