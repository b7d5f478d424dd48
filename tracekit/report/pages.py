"""The two kinds of page, each from the store to its HTML."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tracekit.drift.findings import read_goal
from tracekit.policies import Policy
from tracekit.report.files import Report, file_stem
from tracekit.report.overview import StoreReport, gather_store
from tracekit.report.render import render
from tracekit.report.run import gather_run
from tracekit.report.summary import run_findings, store_findings
from tracekit.simulate.runner import Progress
from tracekit.store.selection import EVERYTHING, Selection
from tracekit.workspace import StrPath, Workspace

if TYPE_CHECKING:
    from tracekit.drift import Goal


def run_report(
    workspace: Workspace,
    run: StrPath,
    *,
    transcript: bool = False,
    policies: Mapping[str, Policy] | None = None,
    goal: "Goal | StrPath | None" = None,
    title: str | None = None,
    index: str | None = None,
) -> Report:
    """A run with its subagents. The store is only read.

    `policies` are replayed, by name; by default the presets and the sweep's choice. `index` is a page to link back to.
    """
    loaded, run_id = read_goal(goal), workspace.resolve(run)
    report = gather_run(workspace, run_id, policies, loaded, with_text=transcript)
    findings = run_findings(report)
    html = render("run.html", report=report, findings=findings, title=title or f"Run {report.name}", index=index)
    return Report(run_id, findings, html, f"{file_stem(report.name)}.html")


def store_report(
    workspace: Workspace,
    selection: Selection = EVERYTHING,
    *,
    title: str | None = None,
    progress: Progress = lambda *_: None,
) -> Report:
    """Every run of the store, or what the chosen ones did in a period. Runs with no findings are analysed first."""
    return store_page(gather_store(workspace, selection, progress), title, {})


def store_page(report: StoreReport, title: str | None, links: Mapping[str, str], *, transcript: bool = False) -> Report:
    """`links` are the addresses of the runs' pages, by run id, and `transcript` says whether those hold one."""
    findings = store_findings(report)
    title = title or ("Chosen runs" if report.narrowed_to or report.period.is_bounded else "All runs")
    html = render("store.html", report=report, findings=findings, title=title, links=links, transcript=transcript)
    return Report(None, findings, html, "report.html")
