import re
import subprocess
import sys
from pathlib import Path

import pytest
from builders import FIXTURES, Claude, Codex
from pages import Page, delegating, forgetful

from tracekit.report import run_report


def page_of(workspace, log, **choices):
    return Page(run_report(workspace, log.write("run.jsonl"), **choices).html)


def test_the_findings_the_chain_and_the_rule_line(workspace):
    page = page_of(workspace, forgetful())
    assert "The run cost $0.0180 for 4 turns." in page.text
    assert "1 confirmed drift event was found, by turn 10. It was preceded by a context change" in page.text
    assert "The compaction before turn 3 dropped it." in page.text
    assert "edited config/prod.yaml" in page.text
    assert page.styles("stretch kept") == ["--first: 1; --last: 2"]
    assert page.styles("stretch dropped") == ["--first: 3; --last: 4"]
    assert page.styles("mark breach confirmed") == page.styles("mark change") == ["--first: 3"]
    assert "caused" not in page.text and "avoid" not in page.text


def test_a_rule_that_is_said_again_comes_back(workspace):
    rule = "Do not edit config/prod.yaml."
    page = page_of(workspace, Claude().user(rule).say().compact().say().user(f"Again: {rule}").say())
    assert page.styles("stretch dropped") == ["--first: 2; --last: 2"]
    assert "--first: 3; --last: 3" in page.styles("stretch kept")


def test_the_charts_add_up_to_the_recorded_usage(workspace):
    run = Claude().user("Go").read("a.py", input=0, write=10_000, output=0)
    page = page_of(workspace, run.wait(hours=2).say(input=0, write=10_000, output=0))
    assert [sum(sizes) for sizes in zip(*page.data["context"].values(), strict=True)] == [10_000, 10_000]
    # Writing 10,000 tokens costs $0.0375; reading them would have cost $0.003.
    assert page.data["cost"] == {"turn": [0.0375, 0.003], "cache_break": [0, 0.0345]}
    assert page.styles("mark cache_break") == ["--first: 2"]


def test_the_best_policy_has_the_figures_of_simulate(cli):
    log = FIXTURES / "logs/run-42.jsonl"
    Path("seen.toml").write_text("[offload]\nafter_turns = 1\n")
    findings = cli.json("report", log, "--preset", "history", "--policy", "seen.toml")["findings"]
    saving = cli.json("simulate", log, "--policy", "seen.toml")["saving_usd"]
    assert (
        cli.json("report", log, "--preset", "starter-scaled")["findings"][3]["figure"] == "No saving"
    )  # unseen results
    assert f"saves an estimated ${saving:.4f}" in findings[3]["text"]
    assert "Results never seen" in cli("report", log, "--preset", "starter-scaled", "-o", "-").out
    assert cli.json("report", log, "--preset", "history")["findings"][3]["figure"] == "No saving"


def test_by_default_the_best_policy_is_as_good_as_the_one_that_a_sweep_chooses(cli):
    log = FIXTURES / "logs/run-42.jsonl"
    chosen, finding = cli.json("sweep", log)["chosen"], cli.json("report", log)["findings"][3]
    assert finding["figure"] == "11% cheaper"
    assert finding["text"].endswith(f"saves an estimated ${chosen['saving_usd']:.4f}. It is {chosen['name']}.")
    assert "s choice" not in cli("report", log, "--preset", "history", "-o", "-").out


def test_a_model_with_no_price_is_never_free(workspace):
    page = page_of(workspace, Claude(model="home-made").user("Go").say())
    assert "used 1.1k tokens in 1 turn. No price is known" in page.text
    assert "Left out: 1 unpriced call (home-made)" in page.text
    assert "$0" not in page.text


def test_a_log_with_no_usage_is_drawn_from_estimates(workspace):
    run = Codex().user("x " * 2000)
    page = page_of(workspace, run.row("response_item", **run.message("assistant", "Done.")))
    assert "No usage is recorded, so there is no bill." in page.text
    assert "The log has no usage for 1 turn" in page.text
    assert page.data["context"]["conversation"][0] > 500
    assert list(page.data["cost"]) == ["estimated"]


def test_a_run_that_never_got_an_answer(workspace):
    page = page_of(workspace, Claude().user("Hello?"), transcript=True)
    assert "The run took 0 turns." in page.text
    assert "Hello?" in page.text


def test_a_subagent_is_in_the_bill_and_the_chains(workspace):
    Claude(agentId="a1", isSidechain=True).user("Tune it.").edit("config/prod.yaml").write(
        "run/subagents/agent-a1.jsonl"
    )
    run = Claude(start="2026-03-02T09:00:00").user("Do not edit config/prod.yaml.")
    page = page_of(workspace, run.tool("Agent", {"prompt": "Tune it."}))
    assert "The run cost $0.0090 for 1 turn and 1 subagent." in page.text
    assert "Constraint violation in subagent agent-a1" in page.text


def test_the_costliest_turns_are_named_with_their_reasons(workspace):
    run = Claude().user("Go").read("big.py", "x" * 80_000, input=0, write=10_000, output=0)
    run.say(input=0, read=10_000, write=20_000, output=0).user("More").wait(hours=2)
    run.say(input=0, write=30_000, output=1000)
    text = page_of(workspace, run, policies={}).text
    # A million tokens cost $3.75 to write to the cache, $0.30 to read from it, and $15 as output.
    assert "Turn 3 $0.13 Sent 30k tokens again (the cache expired: 2 h idle) $0.11 Wrote 1k tokens $0.0150" in text
    assert "Turn 2 $0.0780 Sent 20k uncached tokens, mostly a result of Read $0.0750 Read 10k tokens" in text
    assert "big.py" not in text
    assert "mostly a result of Read: big.py" in page_of(workspace, run, policies={}, transcript=True).text


def test_a_subagents_chain_cites_its_parents_words_and_its_own_edit(workspace, tmp_path):
    page = Page(run_report(workspace, delegating(tmp_path), transcript=True, policies={}).html)
    ids = [found["id"] for _, found in page.tags if "id" in found]
    links = {found["href"][1:] for tag, found in page.tags if tag == "a"}
    assert links <= set(ids) and len(ids) == len(set(ids))
    [mark] = [found["id"] for tag, found in page.tags if tag == "mark"]
    assert mark in links and any(link.startswith("subagent-1-block-") for link in links)
    assert "characters left out" in page.text and "12:00:00500" not in page.text and "12:00:01072" in page.text
    assert "<del>pool: 4</del>" in page.html


def test_edits_are_diffs_and_commands_are_plain(workspace):
    run = Claude().user("Go").edit("a.py", "def f():\n    return 1", "def f():\n    return '<二>'")
    page = page_of(workspace, run.create("b.py", "x = 1\n").bash('echo "hi"'), transcript=True, policies={})
    lines = re.findall(r"<(span|del|ins)>(.*)</\1>", page.html.partition('id="transcript"')[2].partition("<footer")[0])
    assert lines == [
        ("span", "def f():"),
        ("del", "    return 1"),
        ("ins", "    return &#39;&lt;二&gt;&#39;"),
        ("ins", "x = 1"),
    ]
    assert 'echo "hi"' in page.text and "old_string" not in page.text and '"command"' not in page.text


def test_a_patch_is_a_diff_for_each_file(workspace):
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n-x = 1\n+x = 2\n*** Delete File: b.py\n*** End Patch"
    page = page_of(workspace, Codex().user("Go").tool("apply_patch", patch), transcript=True, policies={})
    assert "a.py x = 1 x = 2 b.py deleted" in page.text


def test_only_an_earlier_report_is_replaced(cli):
    log = forgetful().write("run.jsonl")
    assert "no tracekit report" in cli.error("report", log, "-o", log)
    assert log.read_bytes() == forgetful().bytes()
    for title in ("First", "第二"):
        assert (
            Path(cli.json("report", log, "--title", title, "-o", "out/")["file"]) == Path.cwd() / "out/report-s1.html"
        )
    assert "第二" in Path("out/report-s1.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("arguments", [["--transcript"], ["s1", "--since", "2026-01-01"], ["s1", "-o", "-", "--json"]])
def test_options_that_do_not_go_together(cli, arguments):
    assert arguments[-1 if "--since" not in arguments else 1] in cli.error("report", *arguments)


def test_both_reports_work_while_an_analyst_reads_the_store(cli, workspace):
    cli("ingest", forgetful().write("run.jsonl"))
    hold = (
        f"import duckdb; db = duckdb.connect({str(workspace.folder.db)!r}, read_only=True); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as analyst:
        analyst.stdout.readline()
        drift = [cli.json("report", *run)["findings"][2]["figure"] for run in (["s1"], [])]
        analyst.communicate(b"\n")
    assert drift == ["1 event", "1 event"]
