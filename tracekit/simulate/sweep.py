"""Many policies over the same runs: which are worth their risk, and what each does alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracekit.errors import TracekitError
from tracekit.policies import Policy, to_toml
from tracekit.policies.files import SWEEP_HEADER, changed, describe
from tracekit.policies.review import objections
from tracekit.simulate import Outcome, check_model
from tracekit.simulate.recall import Recall
from tracekit.simulate.runner import Progress, Runner
from tracekit.simulate.saving import outcome_columns, policy_columns
from tracekit.simulate.subject import Subject
from tracekit.support.parallel import cores
from tracekit.workspace import StrPath, Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal

Settings = dict[str, Any]
Grid = Mapping[str, Sequence[Any]]
MAX_POINTS = 1000
MIN_SAVING = 0.01  # of the recorded cost; less is within the error of the replay
_SECTIONS = ("budget", "offload", "compress", "todo_state", "memory")

# Every combination of one line from each list is tried: 40 points.
DEFAULT_GRID: list[list[Settings]] = [
    [
        {},
        {"offload.over_tokens": 2000, "offload.after_turns": 1},
        {"offload.over_tokens": 8000, "offload.after_turns": 3},
        {"offload.over_tokens": 500, "offload.after_turns": 10, "offload.every_n_turns": 20},
        {"offload.over_tokens": 500, "offload.after_turns": 30, "offload.every_n_turns": 50},
    ],
    [
        {},
        {"compress.soft_ratio": 0.5, "compress.keep_prompts": True},
        # Early in a large window. A ratio low enough for that would summarise a small one on every turn.
        {"compress.soft_ratio": 0.4, "compress.keep_prompts": True, "max_window": 200_000},
        {"compress.soft_ratio": 0.8, "compress.keep_prompts": True, "max_window": 200_000},
    ],
    [{}, {"todo_state.placement": "tail"}],
]


@dataclass(kw_only=True)
class Point(Outcome):
    """One policy, summed over the runs."""

    number: int
    name: str
    settings: Settings  # by which it differs from the base; empty for a point outside the grid
    policy: Policy
    on_frontier: bool = False

    @property
    def scores(self) -> tuple[float, ...]:
        """Lower is better in each. The dear end of the cost comes first; without prices, tokens stand in."""
        ends = (self.refetched, self.simulated)
        sizes = (end.prompt_tokens if end.whole_cost_usd is None else round(end.whole_cost_usd, 9) for end in ends)
        rules = self.rule_turns_added, self.rule_turns_out
        return *sizes, *rules, self.unseen_results, self.reused_results, self.simulated.overflows


@dataclass
class Sweep:
    runs: int
    points: list[Point]  # the cheapest first
    alone: dict[str, Point]  # by section
    baseline: Point  # the runs as recorded
    chosen: Point  # the baseline when nothing both saves and is safe
    skipped: list[str]  # combinations that make no valid policy

    @property
    def frontier(self) -> list[Point]:
        return [point for point in self.points if point.on_frontier]

    def point(self, number: int) -> Point:
        if not 1 <= number <= len(self.points):
            raise TracekitError(f"There is no point {number}. This sweep has points 1 to {len(self.points)}.")
        return self.points[number - 1]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "point": point.number,
                "policy": point.name,
                "on_frontier": point.on_frontier,
                "chosen": point is self.chosen,
                "cost_usd": point.simulated.cost_usd,
                "refetch_cost_usd": point.refetched.cost_usd,
                "saving_usd": point.saving_usd,
                "refetch_saving_usd": point.refetch_saving_usd,
                "prompt_tokens": point.simulated.prompt_tokens,
                "peak_tokens": point.simulated.peak_tokens,
                "compactions": point.simulated.compactions,
                "overflows": point.simulated.overflows,
                "freezes": point.simulated.freezes,
                "rule_turns_out": point.rule_turns_out,
                "rule_turns_added": point.rule_turns_added,
                "reused_results": point.reused_results,
                "unseen_results": point.unseen_results,
            }
            for point in self.points
        ]


def sweep(
    workspace: Workspace,
    runs: Sequence[StrPath] | None = None,
    grid: Grid | None = None,
    base: Policy | None = None,
    *,
    goal: "Goal | None" = None,
    save: bool = True,
    progress: Progress = lambda *_: None,
) -> Sweep:
    """Try every combination of `grid`, such as {"compress.soft_ratio": [0.4, 0.6]}, on top of `base`."""
    plan = _Plan(base or Policy(), grid)
    for policy in plan.names:
        check_model(workspace, policy)
    outcomes = replay_each(Runner(workspace, runs, goal), list(plan.names), progress)
    if save:
        _save(workspace, plan.names, outcomes)
    return plan.ranked({policy: list(by_run.values()) for policy, by_run in outcomes.items()})


def chosen_for(subject: Subject) -> Point | None:
    """What the default sweep chooses for one run, if anything. Memory is not tried: it needs the earlier runs."""
    plan = _default_plan()
    outcomes = subject.outcomes(list(plan.names), lambda _: ())
    found = plan.ranked({policy: [outcome] for policy, outcome in zip(plan.names, outcomes, strict=True)})
    return None if found.chosen is found.baseline else found.chosen


class _Plan:
    """The policies of a sweep: its grid, the recording, and each section alone."""

    def __init__(self, base: Policy, grid: Grid | None, sections: Sequence[str] = _SECTIONS) -> None:
        self.base = base
        self.settings, self.skipped = _grid(base, grid)
        self.names = {policy: describe(changes) or "the base policy" for policy, changes in self.settings.items()}
        self.names[Policy()] = "as recorded"
        self.alone = {section: _alone(base, section) for section in sections}
        for section, policy in self.alone.items():
            self.names.setdefault(policy, f"{section} alone")

    def ranked(self, outcomes: Mapping[Policy, Sequence[Outcome]]) -> Sweep:
        names, settings = self.names, self.settings
        points = [
            Point.summed(found, number=0, name=names[policy], settings=settings.get(policy, {}), policy=policy)
            for policy, found in outcomes.items()
        ]
        points.sort(key=lambda p: (p.scores, len(p.policy.sections), p.policy not in settings, p.name))
        frontier: list[Point] = []
        for number, point in enumerate(points, 1):
            point.number = number
            # In this order, whatever is at least as good in every way has come before.
            point.on_frontier = not any(_no_worse(better, point) for better in frontier)
            if point.on_frontier:
                frontier.append(point)
        by_policy = {point.policy: point for point in points}
        baseline = by_policy[Policy()]
        alone = {section: by_policy[policy] for section, policy in self.alone.items()}
        chosen = _choose(points, baseline, self.base)
        return Sweep(len(outcomes[Policy()]), points, alone, baseline, chosen, self.skipped)


@cache
def _default_plan() -> _Plan:
    return _Plan(Policy(), None, [section for section in _SECTIONS if section != "memory"])


def _grid(base: Policy, grid: Grid | None) -> tuple[dict[Policy, Settings], list[str]]:
    for key, values in (grid or {}).items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TracekitError(f"The grid's {key} takes a list of values, as in [{values!r}].")
    axes = [[{key: value} for value in values] for key, values in grid.items()] if grid else DEFAULT_GRID
    if not 0 < (size := prod(map(len, axes))) <= MAX_POINTS:
        raise TracekitError(f"The grid has {size:,} points; it must have from 1 to {MAX_POINTS:,}.")
    points: dict[Policy, Settings] = {}
    errors = []
    for combination in product(*axes):
        settings = {key: value for part in combination for key, value in part.items()}
        if not grid and (base.window_for(0) or base.max_window):
            settings.pop("max_window", None)  # the base has a window of its own
        try:
            points.setdefault(changed(base, settings), settings)
        except TracekitError as error:
            errors.append(str(error))
    if not points:
        raise TracekitError(errors[0])
    return points, errors


def _alone(base: Policy, section: str) -> Policy:
    """With the base's settings, else the defaults. The default budget is far too small unless it is scaled."""
    data = base.model_dump(exclude_none=True, exclude={"own"})
    settings = data[section] if base.is_on(section) else {"scale_to_window": True} if section == "budget" else {}
    if section != "budget" and (window := base.window_for(0)):
        data["window"] = window  # which the base may have from its budget
    return Policy.model_validate({key: data[key] for key in data if key not in _SECTIONS} | {section: settings})


def replay_each(
    runner: Runner, policies: list[Policy], progress: Progress = lambda *_: None
) -> dict[Policy, dict[str, Outcome]]:
    """By policy and run. Each run is read and analysed once."""
    recall = Recall(runner, policies)
    # Runs are shared out among the cores; when there are too few, the policies are too.
    parts = min(len(policies), max(1, cores() // len(runner.lots(runner.run_ids))))
    shares = [policies[part::parts] for part in range(parts)]
    results = runner.each([partial(_outcomes, share, recall) for share in shares], progress=progress)
    return {
        policy: {run_id: found[index] for run_id, found in by_run.items()}
        for share, by_run in zip(shares, results, strict=True)
        for index, policy in enumerate(share)
    }


def _outcomes(policies: list[Policy], recall: Recall, subject: Subject) -> list[Outcome]:
    return subject.outcomes(policies, partial(recall.for_run, subject))


def _no_worse(one: Point, other: Point) -> bool:
    return all(mine <= theirs for mine, theirs in zip(one.scores, other.scores, strict=True))


def _choose(points: list[Point], baseline: Point, base: Policy) -> Point:
    """The cheapest, re-fetches included, that is as safe as the recording and has no fault that the base lacks."""
    accepted = objections(base).keys()
    for point in points:
        saves = point.scores[0] <= baseline.scores[0] * (1 - MIN_SAVING)
        if saves and point.is_as_safe_as(baseline) and objections(point.policy).keys() <= accepted:
            return point
    return baseline


def _save(workspace: Workspace, names: dict[Policy, str], outcomes: dict[Policy, dict[str, Outcome]]) -> None:
    rows = []
    for policy, name in names.items():
        columns = policy_columns(policy, name)
        rows += [columns | outcome_columns(found) | {"run_id": run} for run, found in outcomes[policy].items()]
    workspace.save(outcomes[Policy()], {"sweep_results": rows})


def check_destination(path: Path) -> None:
    """Only a file that a sweep wrote is replaced."""
    if not path.parent.is_dir():
        raise TracekitError(f"{path.parent}: no such folder. Check the path.")
    if path.exists():
        with path.open("rb") as file:
            if not file.readline(200).startswith(SWEEP_HEADER.encode()):
                raise TracekitError(f"{path} exists, and no sweep wrote it. Choose another name, or remove it first.")


def write_policy(point: Point, path: Path) -> None:
    check_destination(path)
    body = to_toml(point.policy) or "# No section: the runs stay as they were recorded.\n"
    path.write_text(f"{SWEEP_HEADER} A later sweep may replace a file that starts with this line.\n\n{body}", "utf-8")
