"""A large log that grows is read on from where it ended, and gives the store that one ingest would."""

import os
import shutil
from pathlib import Path

import pytest
from builders import Claude, Codex
from stores import contents, files_holding, mixed_logs, write_logs

from tracekit.importers.claude_code.sessions import Family
from tracekit.importers.codex.threads import Thread
from tracekit.ingest import checkpoints, intake
from tracekit.workspace import Workspace

LOG = Path("logs/s1.jsonl")
CALLS_MKDIR = b"cos\nmkdir\n(Vmade\ntR."  # as a pickle


@pytest.fixture(autouse=True)
def every_log_is_large(monkeypatch):
    monkeypatch.setattr(intake, "LARGE", 0)
    monkeypatch.setattr(checkpoints, "LARGE", 0)
    monkeypatch.setattr(checkpoints, "HEAD_LINES", 3)
    monkeypatch.setattr(checkpoints, "_RENEWED_AFTER", 0)


@pytest.fixture
def ingest(workspace, monkeypatch):
    """Ingests the folder, compares the store with a new one, and gives the lines of LOG that were read."""
    lines = []
    for importer in (Family, Thread):

        def watched(self, log, line, row, follow=importer.follow):
            lines.extend([line] if log.name == LOG.stem else [])
            follow(self, log, line, row)

        monkeypatch.setattr(importer, "follow", watched)

    def run():
        shutil.rmtree("fresh", ignore_errors=True)
        expected = Workspace("fresh/t.duckdb").ingest(["logs"])
        lines.clear()
        assert workspace.ingest(["logs"]).issues == expected.issues
        assert contents(workspace.folder.db) == contents("fresh/t.duckdb")
        return list(lines)

    return run


def session():
    return Claude().user("Fix the cart").bash("make secret-target").say()


def saved(workspace):
    return list(workspace.folder.checkpoints.glob("*"))


@pytest.mark.parametrize("client", [Claude, Codex])
def test_only_the_new_lines_are_read(ingest, client):
    log = client().user("Fix the cart").bash("make").say()
    log.write(LOG)
    ingest()
    for step in (lambda: log.user("Again").say(input=2000), log.compact, lambda: log.bash("ls", input=500)):
        before = len(log.rows)
        step().write(LOG)
        assert ingest() == list(range(before + 1, len(log.rows) + 1))


def test_a_session_with_a_subagent_and_a_resumed_copy_is_read_on(ingest):
    logs = mixed_logs()
    write_logs("logs")
    logs["s1.jsonl"].write("logs/earlier.jsonl")
    logs["s2.jsonl"].write(LOG)
    os.remove("logs/s2.jsonl")
    ingest()
    before = len(logs["s2.jsonl"].rows)
    logs["s2.jsonl"].user("More").say(input=3000).write(LOG)
    assert ingest() == [before + 1, before + 2]


def test_a_change_to_another_log_of_the_family_has_all_read_again(ingest, workspace):
    log = session()
    log.write(LOG)
    ingest()
    before = saved(workspace)[0].read_bytes()
    Claude(agentId="a1", isSidechain=True).user("Look").say().write("logs/agent-a1.jsonl")
    assert (ingest(), saved(workspace)[0].read_bytes()) == ([1, 2, 3, 4], before)
    log.say().write(LOG)
    assert ingest() == [1, 2, 3, 4, 5]


def test_half_a_line_is_read_once_it_is_whole_and_a_bad_line_stays_reported(ingest, workspace):
    log = session()
    start = log.bytes() + b"{broken\n"
    rest = log.user("Again").say().bytes()[len(start) - 8 :]
    LOG.parent.mkdir()
    for end, lines in ((0, [1, 2, 3, 4]), (-20, [6]), (len(rest), [6, 7])):
        LOG.write_bytes(start + rest[:end])
        assert ingest() == lines
    assert [(issue.line, issue.code) for issue in workspace.ingest(["logs"]).issues] == [(5, "bad_json")]


def test_a_log_whose_start_was_rewritten_is_read_from_its_start(workspace, cli):
    log = session()
    workspace.ingest([log.write(LOG)])
    LOG.write_bytes(log.user("Again").say().bytes().replace(b"s1", b"s9"))
    workspace.ingest([LOG])
    assert cli.sql("SELECT run_id, count(*) FROM calls GROUP BY 1 ORDER BY 1") == [("s1", 2), ("s9", 3)]


def flipped(data):
    return data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]


@pytest.mark.parametrize("damage", [flipped, lambda data: data[:-2], lambda data: data + b"x"])
@pytest.mark.parametrize("is_noticed_first", [False, True])
def test_a_damaged_copy_is_not_built_upon(ingest, workspace, damage, is_noticed_first):
    log = session()
    log.write(LOG)
    ingest()
    (copy,) = workspace.folder.kept.glob("*.zst")
    copy.write_bytes(damage(copy.read_bytes()))
    if is_noticed_first:
        workspace.ingest(["logs"])
    log.say().write(LOG)
    assert ingest()[-1] == 5


def test_a_copy_that_was_added_to_rebuilds_the_store(ingest, workspace):
    log = session()
    for _ in range(3):
        log.user("Again").say().write(LOG)
        ingest()
    LOG.unlink()
    workspace.ingest(rebuild=True)
    assert contents(workspace.folder.db) == contents("fresh/t.duckdb")


def test_a_checkpoint_from_before_a_rebuild_names_texts_that_are_gone(ingest, workspace):
    log = session()
    log.write(LOG)
    ingest()
    (file,) = saved(workspace)
    earlier = file.read_bytes()
    workspace.ingest(rebuild=True)
    file.write_bytes(earlier)
    log.say().write(LOG)
    assert ingest() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "change",
    [
        lambda heading, data: heading + data.replace(b"titles", b"titler"),
        lambda heading, data: checkpoints._heading(heading.split()[0].decode(), CALLS_MKDIR) + CALLS_MKDIR,
    ],
)
def test_a_checkpoint_that_is_damaged_or_calls_a_function_is_passed_over(ingest, workspace, change):
    log = session()
    log.write(LOG)
    ingest()
    (file,) = saved(workspace)
    heading, end, data = file.read_bytes().partition(b"\n")
    file.write_bytes(change(heading + end, data))
    log.say().write(LOG)
    assert ingest() == [1, 2, 3, 4, 5]
    assert not Path("made").exists()


def test_an_ingest_goes_on_if_no_checkpoint_can_be_written(workspace):
    workspace.folder.create()
    workspace.folder.checkpoints.parent.touch()
    assert workspace.ingest([session().write(LOG)]).calls_added == 2


def test_a_forgotten_run_leaves_no_checkpoint_even_if_its_log_goes_on(cli, workspace):
    log = session()
    cli("ingest", log.write(LOG))
    assert saved(workspace)[0] in files_holding(workspace.folder.kept, "secret-target")
    cli("forget", "s1", "--yes")
    assert files_holding("store", "secret-target") == []
    cli("ingest", log.say().write(LOG))
    assert files_holding("store", "secret-target") == []


def test_a_log_that_has_long_been_still_gets_none_and_old_ones_go(workspace):
    workspace.ingest([session().write(LOG)])
    (file,) = saved(workspace)
    other = Claude("s2").user("Go").bash("ls").say().write("logs/s2.jsonl")
    for path in (file, other):
        os.utime(path, (0, 0))
    workspace.ingest([other])
    assert saved(workspace) == []
