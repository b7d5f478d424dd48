"""simulate, sweep, compare and label, as users run them."""

import csv
import json
import sqlite3
from contextlib import closing
from math import ceil
from pathlib import Path

import pytest
from metered import Metered, text
from pytest import approx

from tracekit.policies import load_policy
from tracekit.simulate import runner
from tracekit.simulate.acceptance import acceptance_met

OFFLOAD = ("--set", "offload.over_tokens=2000")
SAVING = 4960 * (3.75 + 0.3) / 1e6  # of offloading the one large result of `bulky`


def bulky(session="bulky", **common):
    return Metered(session=session, **common).work(1, 5000).work(1).end()


def ingest(cli, *logs):
    for log in logs:
        log.write(f"logs/{log.common['sessionId']}.jsonl")
    assert cli("ingest", "logs").code == 0


def lines(comparison):
    return {line["key"]: (line["a"]["value"], line["b"]["value"]) for line in comparison["lines"]}


def test_a_simulation_is_saved_once_for_each_policy_and_goes_when_its_log_grows(cli):
    ingest(cli, bulky())
    for options in (OFFLOAD, OFFLOAD, ("--preset", "history")):
        cli("simulate", "bulky", *options)
    saved = cli.sql("SELECT policy_name, saving_usd FROM simulations ORDER BY 1")
    assert saved == [("history", 0), ("offload.over_tokens=2000", approx(SAVING))]
    assert cli.sql("SELECT count(*) FROM simulation_turns") == [(6,)]
    ingest(cli, bulky().ask("More.").end())
    assert cli.sql("SELECT count(*) FROM simulations") == [(0,)]


def test_all_runs_add_up(cli):
    ingest(cli, bulky("one"), bulky("two"))
    found = cli.json("simulate", "--all", *OFFLOAD)
    assert (found["saving_usd"], len(found["runs"])) == (approx(2 * SAVING), 2)
    assert cli.sql("SELECT sum(cost_usd) FROM calls") == [(approx(found["recorded"]["cost_usd"]),)]


def test_the_starter_preset_says_that_the_fixed_prompt_is_too_large_and_offers_to_scale(cli):
    ingest(cli, bulky())
    out = cli("simulate", "bulky", "--preset", "starter").out
    assert "The first quota exceeded is system_and_tools" in out
    assert "--set budget.scale_to_window=true" in out
    scaled = cli.json("simulate", "bulky", "--preset", "starter", "--set", "budget.scale_to_window=true")
    assert scaled["first_quota_exceeded"] is None


def test_a_projects_runs_are_read_together_when_they_recall_from_each_other(cli, workspace, monkeypatch):
    for limit in ("_FEWEST_BLOCKS", "_MOST_BLOCKS"):
        monkeypatch.setattr(runner, limit, 1)
    monkeypatch.setattr(runner, "cores", lambda: 1)  # so that a lot may be half of the store
    ingest(cli, *(Metered("Tidy.", f"run{n}", cwd=f"/work/{n % 2}").work(1).end() for n in range(4)))
    chosen = runner.Runner(workspace, None)
    assert sorted(chosen.lots(chosen.run_ids)) == [["run0"], ["run1"], ["run2"], ["run3"]]
    chosen.keep_together(lambda run: run["project"])
    assert sorted(map(sorted, chosen.lots(chosen.run_ids))) == [["run0", "run2"], ["run1", "run3"]]


@pytest.mark.parametrize("blocks_at_once", [1, 10, 1000])
def test_memory_recalls_from_earlier_runs_of_the_project_and_never_from_later_ones(cli, monkeypatch, blocks_at_once):
    for limit in ("_FEWEST_BLOCKS", "_MOST_BLOCKS", "_TOGETHER_BLOCKS"):
        monkeypatch.setattr(runner, limit, blocks_at_once)

    def on(day, rule, **common):
        return Metered(f"Tidy the shop. {rule}", f"day{day}", start=f"2026-03-0{day}T10:00:00", **common).work(1).end()

    ingest(
        cli,
        on(1, "Never use tabs.", cwd="/work/other"),
        on(2, "Never touch setup.py."),
        on(3, ""),
        on(4, "Never push."),
    )
    found = {
        run["run_id"]: run
        for run in cli.json("simulate", "--all", "--set", "memory.top_k=8", "--set", "memory.max_item_tokens=10")[
            "runs"
        ]
    }
    assert {name: run["recalled"] for name, run in found.items()} == {
        "day1": False,
        "day2": False,
        "day3": True,
        "day4": True,
    }
    block = "[RECALL]\n- (fact) Worked on: Tidy the shop. Never touch…\n- (constraint) Never touch setup.py.\n[/RECALL]"
    assert found["day3"]["simulated"]["peak_tokens"] - found["day3"]["recorded"]["peak_tokens"] == ceil(
        len(block.encode()) / 4
    )


def test_a_memory_database_is_found_beside_the_policy_file(cli):
    ingest(cli, bulky())
    Path("conf").mkdir()
    Path("conf/policy.toml").write_text("[memory]\ndatabase = 'memory.db'\n")
    assert "no such file" in cli.error("simulate", "bulky", "--policy", "conf/policy.toml")
    with closing(sqlite3.connect("conf/memory.db")) as connection, connection:
        connection.execute("CREATE TABLE memory (id, scope, kind, content, created_at, superseded_by)")
        connection.execute("INSERT INTO memory VALUES (1, 'project', 'fact', 'The port is 80.', '2026-01-01', NULL)")
    assert cli.json("simulate", "bulky", "--policy", "conf/policy.toml")["recalled"]


MISTAKES = {
    "simulate": "either RUN or --all",
    "simulate bulky --preset mask": "Choose from: claude-code",
    "simulate bulky --set soft_ratio": "not KEY=VALUE",
    "simulate bulky --model nobody": "no known price",
    "sweep --grid compress.soft_rato=0.1,0.2": "did you mean soft_ratio",
    "sweep --out logs/bulky.jsonl": "no sweep wrote it",
    "simulate bulky --model gpt-5.5 --set model=gpt-5.4": "model is given twice",
    "simulate bulky --set offload.every_n_turns=5": "no effect without offload.after_turns",
    "simulate bulky --set offload.enabled=false --set offload.over_tokens=5": "no effect with offload.enabled=false",
    "simulate bulky --set window=9000 --set max_window=5000": "max_window has no effect",
    "sweep --grid compress.keep_prompt_tokens=1,2": "no effect without compress.keep_prompts",
    "sweep --set window=9000 --grid window=5000,6000": "--grid replaces it",
    "compare bulky": "a second run or group",
    "compare bulky nothing": "No run or group is called",
    "compare bulky bulky@mask": "after @",
    "label bulky --name latest": "always means the newest",
}


def test_mistakes_get_a_message(cli):
    ingest(cli, bulky())
    for command, message in MISTAKES.items():
        assert message in cli.error(*command.split())


def test_a_harness_that_restates_at_the_head_would_keep_its_cache_at_the_tail(cli):
    history, rows = [{"role": "user", "content": text(100, "Tidy the shop.")}], []
    for turn in range(4):
        state = f"[TASK STATE]\nobjective: Tidy the shop.\nnext: step {turn}\n[/TASK STATE]"
        messages = [{"role": "system", "content": f"{text(2000)}\n{state}"}, *history]
        reply = {"role": "assistant", "content": text(3000, f"Step {turn}.")}
        usage = {"prompt_tokens": 2116 + 3010 * turn, "completion_tokens": 3000}
        usage["prompt_tokens_details"] = {"cached_tokens": 2000 if turn else 0}
        response = {"id": f"c{turn}", "model": "gpt-5.5", "choices": [{"message": reply}], "usage": usage}
        rows.append(json.dumps({"request": {"model": "gpt-5.5", "messages": messages}, "response": response}))
        history += [reply, {"role": "user", "content": text(10, "Go on.")}]
    Path("own.jsonl").write_text("\n".join(rows))
    without = cli.json("simulate", "own.jsonl", "--set", "todo_state.enabled=false")
    sizes = [2100 + 3010 * turn for turn in range(4)]
    assert [turn["prompt_tokens"] for turn in without["turns"]] == approx(sizes, abs=3)
    at_tail = cli.json("simulate", "own.jsonl", "--set", "todo_state.placement=tail")
    assert [turn["cache_read_tokens"] for turn in at_tail["turns"]] == approx([0, *sizes[:3]], abs=3)


def test_a_sweep_chooses_the_cheapest_point_that_shows_every_result_and_check_accepts_its_file(cli):
    ingest(cli, Metered().work(1, 5000).work(9).end())
    found = cli.json("sweep", "--grid", "offload.after_turns=0,1,99", "--out", "best.toml")
    cheapest, chosen = found["points"][0], found["chosen"]
    assert (cheapest["unseen_results"], chosen["unseen_results"], chosen["name"]) == (1, 0, "offload.after_turns=1")
    # Nine turns no longer read the result, and the first of them writes its pointer.
    assert chosen["saving_usd"] == approx((9 * 4960 * 0.3 - 40 * (3.75 - 0.3)) / 1e6)
    assert found["frontier"] == [cheapest["number"], chosen["number"]]
    assert list(found["alone"]) == ["budget", "offload", "compress", "todo_state", "memory"]
    assert load_policy("best.toml").offload.after_turns == 1
    assert cli("check", "--strict", "best.toml").code == 0
    assert cli.sql("SELECT count(*) FROM sweep_results") == [(len(found["points"]),)]


def test_a_policy_alone_can_be_on_the_frontier(cli):
    ingest(cli, bulky())
    found = cli.json("sweep", "--grid", "offload.over_tokens=9000")
    assert found["frontier"][0] == found["alone"]["offload"] == 1


def test_a_policy_alone_keeps_the_window_of_the_bases_budget(cli):
    ingest(cli, Metered().work(12).end())
    found = cli.json("sweep", "--preset", "starter", "--grid", "memory.top_k=1")
    alone = found["points"][found["alone"]["compress"] - 1]
    assert alone["policy"]["window"] == 24_600
    assert alone["simulated"]["compactions"] > 0


def test_a_sweep_passes_over_a_point_that_check_would_reject(cli):
    ingest(cli, Metered().work(80))
    options = ("--set", "compress.soft_ratio=0.2", "--grid", "compress.hard_ratio=0.2,0.8", "--out", "best.toml")
    found = cli.json("sweep", *options)
    assert (found["points"][0]["name"], found["chosen"]["number"]) == ("compress.hard_ratio=0.2", 2)
    assert cli("check", "--strict", "best.toml").code == 0
    assert "will report soft_not_below_hard" in cli("sweep", *options, "--pick", "1").err


def test_a_sweep_passes_over_a_cheaper_point_that_loses_a_rule(cli):
    ingest(cli, Metered("Tidy the shop. Do not change db/schema.sql.").work(80))
    Path("base.toml").write_text("window = 200000\n[compress]\nsoft_ratio = 0.2\nrestore_goal = false")
    found = cli.json("sweep", "--policy", "base.toml", "--grid", "todo_state.enabled=false,true")
    cheapest = found["points"][found["frontier"][0] - 1]
    assert cheapest["rule_turns_added"] == 50  # summarised before turn 31 of 80
    assert (found["chosen"]["name"], found["chosen"]["rule_turns_out"]) == ("todo_state.enabled=true", 0)


def test_each_point_of_a_sweep_is_what_simulate_gives(cli):
    ingest(cli, Metered().look("cart.py", 9000).work(40).change("cart.py"))
    points = cli.json("sweep", "--set", "window=100000", "--grid", "compress.soft_ratio=0.7,0.8,0.3")["points"]
    for ratio in (0.3, 0.8):
        point = next(point for point in points if point["name"] == f"compress.soft_ratio={ratio}")
        alone = cli.json("simulate", "s1", "--set", "window=100000", "--set", point["name"])
        assert (point["saving_usd"], point["refetch_saving_usd"]) == (alone["saving_usd"], alone["refetch_saving_usd"])


def test_no_saving_is_an_answer(cli):
    ingest(cli, Metered().work(2, 100).end())
    assert "No saving" in cli("sweep", "--out", "best.toml").out
    assert load_policy("best.toml").sections == {}
    assert cli("check", "--strict", "best.toml").code == 0


def test_two_runs(cli):
    drifting = Metered("Tidy the shop. Do not change db/schema.sql.", "long").work(11).change("db/schema.sql")
    ingest(cli, drifting, bulky())
    cli("label", "bulky", "--accepted", "yes")
    found = lines(cli.json("compare", "long", "bulky"))
    assert (found["turns"], found["drift_events_after_turn_10"], found["accepted"]) == ((12, 3), (1, 0), (None, 1))
    assert found["mean_prompt_tokens"] == (15_600, 13_780)
    assert found["cost_usd"][1] == approx(cli.json("cost", "bulky")["total"]["cost_usd"])


def test_a_replay_leaves_drift_and_acceptance_blank_and_names_what_differs(cli):
    ingest(cli, bulky())
    cli("label", "bulky", "--accepted", "yes")
    rows = {row["measure"]: row for row in csv.DictReader(cli("compare", "bulky", *OFFLOAD, "--csv").out.splitlines())}
    assert (rows["drift_events"]["b"], rows["accepted"]["b"]) == ("", "")
    assert float(rows["cost_usd"]["change"]) == approx(-SAVING)
    out = cli("compare", "bulky@mask-10", "bulky@clear-tool-uses", "--markdown").out
    assert "| Turns | 3 | 3 | 0 |" in out
    assert "2 settings differ" in out


def test_groups_show_their_spread_and_say_when_they_are_too_small(cli):
    ingest(cli, *(Metered(session=f"r{turns}").work(turns) for turns in (2, 4, 6, 9)))
    cli("label", "r2", "r4", "r6", "--group", "之前", "--accepted", "no")
    cli("label", "r4", "--accepted", "yes")
    cli("label", "r9", "--group", "after")
    out = cli("compare", "之前", "after").out
    assert "4 ± 2" in out
    assert "1 of 3" in out
    assert "Too few runs" in out


@pytest.mark.parametrize(
    ("steps", "met"),
    [
        (lambda log: log.bash("pytest", error=True).bash("cd app && uv run pytest -q"), 1),
        (lambda log: log.bash("pytest").bash("pytest", error=True), 0),
        (lambda log: log.bash("pytest").edit("a.py"), None),
        (lambda log: log.bash("pytest | tail -3"), None),
        (lambda log: log.bash("pytest tests/test_one.py").bash("grep pytest setup.cfg"), None),
    ],
)
def test_acceptance_is_the_last_run_of_the_goal_files_command(steps, met):
    assert acceptance_met(steps(Metered()).trace(), ["`pytest` passes"]) == met


def test_a_label_overrules_the_goal_files_command(cli):
    ingest(cli, Metered(session="one").bash("pytest"), Metered(session="two").bash("pytest"))
    Path("goal.toml").write_text('acceptance = ["pytest passes"]')
    cli("label", "two", "--accepted", "no")
    assert lines(cli.json("compare", "one", "two", "--goal", "goal.toml"))["accepted"] == (1, 0)


def test_labels_are_kept_apart_and_a_name_means_one_run(cli):
    ingest(cli, bulky("one"), bulky("two"))
    cli("label", "one", "--name", "基线", "--group", "before")
    cli("label", "基线", "--accepted", "no")
    assert cli.json("label") == [{"run_id": "one", "name": "基线", "group_name": "before", "accepted": False}]
    assert "already means the run one" in cli.error("label", "two", "--name", "基线")
    assert "already means the run one" in cli.error("label", "two", "--name", "one")
    cli("label", "基线", "--clear")
    assert cli.json("label") == []


def test_the_cost_of_a_run_names_its_largest_bill_and_costliest_result(cli):
    ingest(cli, Metered().look("big.py", 50_000).work(1).miss(minutes=9).end())
    out = cli("cost", "s1").out
    assert "The largest bill is rolling history" in out
    assert "Read big.py" in out
    assert "the cache expired: 9 min idle" in out
    for by in ("source", "bill"):
        found = cli.json("cost", "--by", by)
        assert sum(row["cost_usd"] for row in found["rows"]) == approx(found["total"]["cost_usd"])
    assert [row["tool"] for row in cli.json("cost", "--by", "tool")["rows"]] == ["Read", "Bash"]
    assert cli.json("cost", "--by", "tool", "--since", "2026-04-01")["rows"] == []


def test_a_replay_that_would_overflow_says_so_beside_its_verdict(cli):
    ingest(cli, bulky())
    assert "3 more calls would overflow the window" in cli("simulate", "bulky", "--set", "window=10").out
    assert "would overflow" not in cli("simulate", "bulky", *OFFLOAD).out


def test_the_frontier_names_its_policies_in_words_and_says_once_what_never_varies(cli):
    ingest(cli, bulky())
    out = cli("sweep").out
    assert "offload over 2,000 after 1 turn" in out
    assert "Offload: tool results" in out
    assert "Compress: history" not in out  # no such point is on the frontier
    grid = ("offload.over_tokens=2000", "offload.keep_results=0,1", "offload.from_prompt_tokens=10")
    out = cli("sweep", "--set", "offload.after_turns=1", *(word for axis in grid for word in ("--grid", axis))).out
    assert "offload over 2,000 keep_results=0  " in out
    assert "Each offload line also has offload.from_prompt_tokens=10." in out


def test_a_label_cannot_look_like_a_replay(cli):
    ingest(cli, bulky())
    assert "means a replay under codex" in cli.error("label", "bulky", "--name", "task@codex")
    assert cli.json("label", "bulky", "--name", "task@main")[0]["name"] == "task@main"


def test_unlogged_summaries_of_an_unpriced_model_are_not_free(cli):
    ingest(cli, Metered(model="in-house").work(2).summarised(100).work(1).end())
    out = cli("simulate", "s1", "--model", "claude-sonnet-4-5").out
    (row,) = (line.split() for line in out.splitlines() if line.startswith("+ unlogged"))
    assert row[3] == "unpriced"
