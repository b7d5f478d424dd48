"""Asks about a repository's rule files, writes the goal file, and tries it on past runs."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import tomli_w

from tracekit.drift import Goal
from tracekit.drift.reading.text import plain
from tracekit.drift.task_state.goal import Constraint
from tracekit.drift.task_state.project import PROJECT_FILE
from tracekit.errors import TracekitError
from tracekit.judge import Judge, Receipt
from tracekit.judge.asking import Asker, Progress
from tracekit.judge.questions import Question
from tracekit.rules.audit import audit_projects
from tracekit.rules.compiling import question
from tracekit.rules.compiling.answer import Dropped, merged, read_answer
from tracekit.rules.files import Project, files_in, projects, read_file
from tracekit.rules.records import RuleAudit
from tracekit.store.selection import EVERYTHING, Selection
from tracekit.support.git import repository_of
from tracekit.workspace import StrPath, Workspace

# One answer holds all the checks of a file, which is far more than a verdict.
_ANSWER_TOKENS, _TIMEOUT = 20_000, 900

_HEADER = """\
# Checks for the rules of {files}, written by {judges} with: tracekit rules --compile
# Edit or delete any entry. `text` quotes the rule file, and `tracekit rules` runs the examples again.
"""


@dataclass
class Compiled:
    receipt: Receipt
    goal_file: str | None = None  # None when nothing was written
    checks: int = 0
    rules: list[RuleAudit] = field(default_factory=list)  # with what each would have flagged, the most first
    runs: int = 0  # that they were tried on
    dropped: list[Dropped] = field(default_factory=list)


def compile_rules(
    workspace: Workspace,
    judge: Judge,
    file: StrPath | None = None,
    selection: Selection = EVERYTHING,
    *,
    out: StrPath | None = None,
    force: bool = False,
    progress: Progress = lambda _: None,
) -> Compiled:
    """It needs no store. The goal file is `out`, else the repository's own, and only `force` replaces one."""
    project = _project(workspace, file, selection)
    target = _target(project, out, force=force)
    judge = replace(judge, answer_tokens=judge.answer_tokens or _ANSWER_TOKENS, timeout=judge.timeout or _TIMEOUT)
    by_words: dict[str, list[Constraint]] = {}
    judges = set()
    with Asker(workspace, judge, progress) as asker:
        result = Compiled(asker.receipt)
        for rule_file in project.files:
            # By default the client that is asked is one that has been sent the file already.
            readers = [run for run in project.runs if rule_file.name_for(run) and run.run_id == run.root_run_id]
            reader = max(readers, key=lambda run: run.started_at or datetime.min, default=None)
            text = asker.without_key(question.text_of(rule_file))
            asked = Question(
                question.id_of(rule_file), question.instructions(), text, reader.run_id if reader else None
            )
            if (answer := asker.ask(asked)) is None:
                continue
            if not isinstance(offered := answer.value.get("rules"), list):
                asker.leave(asked.run_id, asked.id, f'{answer.place}: the answer has no list of "rules"', is_error=True)
                continue
            asker.receipt.answered += 1
            judges.add(answer.judged_by)
            reading = read_answer(rule_file, offered)
            result.dropped += reading.dropped
            for rule in reading.rules:
                by_words.setdefault(plain(rule.text), []).append(rule)
    if not by_words:
        if result.receipt.gaps and not (judge.questions or result.receipt.errors):
            result.receipt.errors.append(f"Nothing was compiled: {result.receipt.gaps[0].reason}.")
        return result
    rules = [merged(parts) for parts in by_words.values()]
    names = " and ".join(Path(rule_file.name).name for rule_file in project.files)
    header = _HEADER.format(files=_printable(names), judges=_printable(" and ".join(sorted(judges))))
    with target.open("w" if force else "x", encoding="utf-8", errors="replace") as written:
        written.write("\n".join([header, *map(_toml, rules)]))
    result.goal_file, result.checks = str(target), sum(len(rule.checks) for rule in rules)
    files = audit_projects(workspace, [project], Goal.load(target), backdate=True).files
    tried = {plain(row.quote): row for audited in files for row in audited.rules if plain(row.quote) in by_words}
    result.rules = sorted(tried.values(), key=lambda row: (-row.runs_broken, -row.broken, row.line or 0))
    result.runs = max(sum(audited.runs.values()) for audited in files)
    return result


def _project(workspace: Workspace, file: StrPath | None, selection: Selection) -> Project:
    here = repository_of(Path.cwd()) or Path.cwd()
    if workspace.folder.db.exists():
        with workspace.read() as store:
            found = projects(store, None if file is None else Path(file), selection, workspace.note)
        found = found if file or selection.project else [own for own in found if own.repository == here.as_posix()]
    else:
        files = files_in(here) if file is None else [read_file(Path(file))]
        found = [Project(here.as_posix(), files, [])]
    if len(found) > 1:
        raise TracekitError(f"--project matches {len(found)} repositories. Name one, or its rule file.")
    if not found or not found[0].files or found[0].files[0].root is None:
        where = selection.project or here
        raise TracekitError(f"There is no CLAUDE.md or AGENTS.md on disk in {where}. Name the file to compile.")
    return found[0]


def _target(project: Project, out: StrPath | None, *, force: bool) -> Path:
    """Checked before the judge is asked, so that no answer is paid for and lost."""
    first = project.files[0]
    if out is None and Path(first.name).is_absolute():
        raise TracekitError(f"{first.path} belongs to no repository. Name the goal file with --out.")
    target = Path(out) if out is not None else Path(first.root or "", PROJECT_FILE)
    if target.suffix != ".toml" or not target.parent.is_dir() or target.is_dir():
        raise TracekitError(f"{target}: --out takes the name of a .toml file, in a folder that exists.")
    if target.is_symlink():
        raise TracekitError(f"{target} is a link. Name the file itself with --out.")
    if target.exists() and not force:
        raise TracekitError(f"{target} exists. To replace it pass --force, or name another file with --out.")
    return target


def _toml(rule: Constraint) -> str:
    entry = {"text": rule.text, "must_trip": rule.must_trip, "must_pass": rule.must_pass}
    checks = (f"\n[[constraints.checks]]\n{tomli_w.dumps(check.row())}" for check in rule.checks)
    return f"[[constraints]]\n{tomli_w.dumps(entry)}{''.join(checks)}"


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
