"""Times a replay at two lengths of run. Given LOGS, it also times a sweep and shows what each preset does to them.

python -m benchmarks.replay [LOGS]
"""

import argparse
import gc
import json
import os
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.generate import Story, claude_rows
from benchmarks.measure import json_pass, tracekit
from tracekit.cli.output import tokens
from tracekit.cli.views.simulation import change, saving_range
from tracekit.policies import Policy, load_policy, preset_names
from tracekit.simulate import Outcome
from tracekit.simulate.runner import Runner
from tracekit.simulate.subject import Subject, read_subjects
from tracekit.simulate.sweep import replay_each
from tracekit.support.parallel import cores
from tracekit.workspace import Workspace

LENGTHS = (500, 5000)
POLICIES = {
    "empty": Policy(),
    "history": load_policy(preset="history"),
    "mask-10": load_policy(preset="mask-10"),
    "starter-scaled": load_policy(preset="starter-scaled"),
    "todo at the head, no compaction": load_policy(preset="history", settings={"todo_state.placement": "head"}),
}


def long_run(folder: Path, turns: int) -> Subject:
    chance = random.Random(1)
    lines = [" ".join(f"name_{chance.randrange(50_000)}" for _ in range(5)) for _ in range(20_000)]
    log, calls = folder / f"{turns}.jsonl", set()
    with log.open("w", encoding="utf-8") as file:
        for row in claude_rows(Story(chance, lines)):
            calls.add(row.get("requestId"))
            if len(calls - {None}) > turns:
                break
            file.write(json.dumps(row) + "\n")
    workspace = Workspace(folder / f"{turns}" / "traces.duckdb")
    return next(read_subjects(workspace, {workspace.resolve(log): []}, None))


def cpu_seconds(action: Callable[..., object], *arguments: object) -> float:
    gc.collect()
    start = time.process_time()
    action(*arguments)
    return time.process_time() - start


def analyse(subject: Subject) -> object:
    return subject.intent.carried, subject.intent.state(1)


def print_lengths(folder: Path) -> None:
    long_run(folder, 20).simulation(POLICIES["starter-scaled"])  # loads vocabularies and prices
    subjects = [long_run(folder, turns) for turns in LENGTHS]
    rows = {"finding rules and task states, once": [cpu_seconds(analyse, subject) for subject in subjects]}
    for name, policy in POLICIES.items():
        rows[name] = [min(cpu_seconds(subject.simulation, policy) for _ in range(5)) for subject in subjects]
    print(f"| CPU time | {LENGTHS[0]:,} turns | {LENGTHS[1]:,} turns | Ratio |\n|---|---|---|---|")
    for name, (short, long) in rows.items():
        print(f"| {name} | {short * 1000:,.0f} ms | {long * 1000:,.0f} ms | {long / short:.1f} |")


def print_sweep(logs: Path, home: Path) -> None:
    tracekit(home, "ingest", logs)
    unit, before = json_pass(logs), os.times()
    taken = tracekit(home, "sweep", "--json")
    cpu = sum(os.times()[2:4]) - sum(before[2:4])  # of child processes
    print(f"\nA sweep of {len(json.loads(taken.output)['points'])} points took {cpu:.0f} s of CPU time.")
    print(f"On {cores()} cores: {taken.seconds:.0f} s, or {taken.seconds / unit:.0f} JSON passes of {unit:.2f} s.\n")


def print_presets(workspace: Workspace) -> None:
    policies = {"as recorded": Policy()} | {f"`{name}`": load_policy(preset=name) for name in preset_names()}
    outcomes = replay_each(Runner(workspace, None), list(policies.values()))
    print("| Preset | Prompt tokens | Cost | Peak | Compactions | Overflows | Rule-turns out | Reused |")
    print("|---" * 8 + "|")
    for name, policy in policies.items():
        found = Outcome.summed(list(outcomes[policy].values()))
        after = found.simulated
        cells = [name, change(found.recorded.prompt_tokens, after.prompt_tokens), saving_range(found)]
        counts = (after.compactions, after.overflows, found.rule_turns_out, found.reused_results)
        print("| " + " | ".join([*cells, tokens(after.peak_tokens), *(f"{count:,}" for count in counts)]) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="?")
    logs = parser.parse_args().logs
    with tempfile.TemporaryDirectory() as scratch:
        print_lengths(Path(scratch))
        if logs:
            home = Path(scratch, "home")
            print_sweep(logs.absolute(), home)
            print_presets(Workspace(home / ".tracekit" / "traces.duckdb"))


if __name__ == "__main__":
    main()
