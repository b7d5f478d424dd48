"""The findings in a few plain sentences. They say what came before what, and never what caused it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracekit.advice import MIN_SHARE, Advised
from tracekit.cost.breakdown import dollars
from tracekit.cost.totals import bounded
from tracekit.report.overview import StoreReport
from tracekit.report.quotes import judge_names, quote
from tracekit.report.replays import SWEEPS_CHOICE, Replays
from tracekit.report.rule_files import RuleFiles
from tracekit.report.run import RunReport
from tracekit.report.spending import Spending
from tracekit.simulate.sweep import MIN_SAVING
from tracekit.store.connection import Row
from tracekit.support.wording import BILLS, money, plural, span, tokens


@dataclass
class Finding:
    topic: str
    figure: str
    text: str


def run_findings(report: RunReport) -> list[Finding]:
    work = plural(report.run["turns"], "turn")
    if report.subagents:
        work += f" and {plural(len(report.subagents), 'subagent')}"
    drift = _drift([report.run, *report.subagents], ruled=[report.run])
    if dropped := sum(chain.rule_was_dropped for chain in report.chains):
        link = f". {_of(dropped, len(report.chains))} preceded by a context change that dropped the rule."
        drift.text = drift.text.replace(".", link, 1)
    policy = _policy(report.replays, has_subagents=bool(report.subagents))
    return [_cost(report.spending, "The run", work), _largest_bill(report.spending), drift, policy]


def store_findings(report: StoreReport) -> list[Finding]:
    subagents = sum(run["relation"] == "subagent" for run in report.runs)
    runs = plural(len(report.runs), "run") + (f", {plural(subagents, 'subagent')} among them," if subagents else "")
    cost = _cost(report.spending, runs, plural(sum(run["turns"] for run in report.runs), "turn"))
    drift = _drift(report.runs, ruled=report.runs)
    if troubled := sum(bool(run["episodes"] or run["corrections"]) for run in report.ranked):
        drift.text += f" {plural(troubled, 'run')} drifted or had to be corrected."
    ledger = _largest_bill(report.spending)
    return [cost, ledger, drift, _cache(report.spending), _advice(report.advised), _rule_files(report.rule_files)]


def _advice(advised: Advised) -> Finding:
    topic = "Best setting"
    if not any(client.cost_usd for client in advised.clients):
        return Finding(topic, "Not tried", "Settings are tried only on priced runs of Claude Code and Codex.")
    if not advised.advice:
        return Finding(topic, "No saving", f"No setting would have saved {MIN_SHARE:.0%} of a client's cost.")
    best = advised.advice[0]
    client = next(client.name for client in advised.clients if client.client == best.client)
    saving = span(money(best.saving_low_usd), money(best.saving_high_usd))
    text = f"{quote(best.title)}: that would have saved an estimated {saving} in {client}."
    return Finding(topic, f"{money(best.saving_low_usd)} less", text)


def _rule_files(audit: RuleFiles) -> Finding:
    topic, results = "Rule files", audit.results
    if not audit.files:
        return Finding(topic, "None found", "No rule file with rules was found for these runs.")
    counts = {
        "broken": results["broken"],
        "followed": results["followed"],
        "never came up": results["never_came_up"] + results["no_runs"],
        "could not be checked": results["unchecked"],
    }
    verdicts = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    text = f"{plural(results.total(), 'rule')} in {plural(len(audit.files), 'rule file')}: {verdicts}."
    return Finding(topic, f"{plural(results['broken'], 'rule')} broken" if results["broken"] else "No breach", text)


def _cost(spent: Spending, subject: str, work: str) -> Finding:
    cost, unpriced = spent.total["cost_usd"], spent.total["unpriced_calls"]
    estimate = dollars(spent.bill.estimates, "estimated_cost_usd")
    if not spent.bill.rows:
        text = f"{subject} took {work}. No usage is recorded, so there is no bill."
        if estimate:
            return Finding("Cost", f"~{money(estimate)}", f"{text} The text suggests {money(estimate)}, uncached.")
        return Finding("Cost", "Unknown", text)
    if cost is None:
        text = f"{subject} used {tokens(spent.tokens)} tokens in {work}. No price is known for any of them."
        return Finding("Cost", "Unpriced", text)
    text = f"{subject} cost {'at most ' * bool(spent.total['upper_bound_calls'])}{money(cost)} for {work}."
    if unpriced:
        text += f" That leaves out {plural(unpriced, 'unpriced call')}."
    if estimate:
        text += f" What was not logged adds an estimated {money(estimate)}."
    return Finding("Cost", bounded(spent.total), text)


def _largest_bill(spent: Spending) -> Finding:
    if not spent.ledger.bills:
        return Finding("Largest bill", "Unknown", "Without recorded usage there is no bill to split.")
    largest = spent.ledger.bills[0]
    name = BILLS[largest["bill"]]
    size = f"{money(largest['cost_usd'])}, {largest['share']:.0%} of the cost"
    if not spent.is_priced:
        size = f"{largest['share']:.0%} of the tokens"
    return Finding("Largest bill", name, f"The largest bill is {name.lower()}, at an estimated {size}.")


def _drift(runs: Sequence[Row], ruled: Sequence[Row]) -> Finding:
    """Events are counted in `runs`, and rules in `ruled`: a run's subagents would count its rules again."""
    episodes, confirmed, late = (sum(run[key] for run in runs) for key in ("episodes", "confirmed", "after_turn_10"))
    checked, unchecked = (sum(run[key] for run in ruled) for key in ("rules_checked", "rules_unchecked"))
    corrections = sum(run["corrections"] for run in runs)
    stepped_in = f" The human made {plural(corrections, 'correction')}." if corrections else ""
    judges = judge_names(run["judged_by"] for run in runs)
    if not episodes:
        text = f"No drift was found against {plural(checked, 'checked rule')}."
        if judges:
            return Finding("Drift", "None found", f"{text} None was found in what {judges} judged.{stepped_in}")
        text += (
            f" No check could be made of {plural(unchecked, 'other rule')}, nor" if unchecked else " No check was made"
        )
        return Finding("Drift", "None found", f"{text} of anything that is not literal.{stepped_in}")
    counts = (("confirmed", confirmed), ("suspected", episodes - confirmed))
    kinds = " and ".join(f"{count:,} {confidence}" for confidence, count in counts if count)
    if episodes == 1:
        text = f"{kinds} drift event was found, {'after' if late else 'by'} turn 10."
    else:
        how_many = {0: "none", episodes: "both" if episodes == 2 else "all"}.get(late, f"{late:,}")
        text = f"{kinds} drift events were found, {how_many} after turn 10."
    if judged := sum(run["judged"] for run in runs):
        text += f" {_of(judged, episodes)} judged by {judges or 'a model'}."
    return Finding("Drift", plural(episodes, "event"), text + stepped_in)


def _of(count: int, whole: int) -> str:
    if count == whole:
        return {1: "It was", 2: "Both were"}.get(count, "All were")
    return f"Of these, {count:,} {'was' if count == 1 else 'were'}"


def _policy(replays: Replays | None, *, has_subagents: bool) -> Finding:
    topic = "Best policy tried"
    if replays is None:
        return Finding(topic, "None", "Nothing was replayed.")
    if replays.first.recorded.cost_usd is None:
        return Finding(topic, "Unpriced", "Without a price the replays can be compared only in tokens.")
    if replays.best is None:
        tried = "the one policy" if len(replays.outcomes) == 1 else f"{len(replays.outcomes)} policies"
        text = f"Replaying {tried} found no saving of {MIN_SAVING:.0%} or more without overflows or unseen results."
        further = "Nor did the default sweep find a safe one." if replays.swept else "tracekit sweep searches further."
        return Finding(topic, "No saving", f"{text} {further}")
    best = replays.outcomes[replays.best]
    saving = span(money(best.refetch_saving_usd), money(best.saving_usd))
    turns = "the run's own turns" if has_subagents else "the same steps"
    text = f"Replayed on {turns}, {replays.best} saves an estimated {saving}."
    if replays.choice and replays.best == SWEEPS_CHOICE:
        text += f" It is {replays.choice}."
    if best.rule_turns_added:
        text += f" But rules are out of context for {plural(best.rule_turns_added, 'more turn')} in all."
    share = (best.refetch_saving_usd or 0) / (best.recorded.whole_cost_usd or 1)
    return Finding(topic, f"{share:.0%} cheaper", text)


def _cache(spent: Spending) -> Finding:
    breaks = spent.ledger.cache_breaks
    if not breaks:
        return Finding("Cache breaks", "None", "The recorded usage shows no cache break.")
    extra = dollars(breaks, "extra_cost_usd")
    if extra is None:
        return Finding("Cache breaks", f"{len(breaks):,}", f"{plural(len(breaks), 'cache break')} had no known price.")
    return Finding("Cache breaks", money(extra), f"{plural(len(breaks), 'cache break')} cost {money(extra)} extra.")
