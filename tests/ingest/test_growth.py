"""A log that has grown costs less than a new one."""

import os

import pytest
from builders import Claude
from stores import contents

from tracekit.ingest import kept
from tracekit.store import loading

LONG = "a line of output\n" * 600  # long enough for padding


@pytest.fixture
def written(monkeypatch):
    """The staged rows of each ingest, by table."""
    staged, load = [], loading.load

    def watched(store, files, *rest):
        staged.append({table: b"".join(file.read_bytes() for file in files[table]) for table in files})
        load(store, files, *rest)

    monkeypatch.setattr(loading, "load", watched)
    return staged


def test_only_its_new_texts_are_written(cli, written):
    log = Claude().user("Go").bash("make", LONG)
    cli.json("ingest", log.write("s1.jsonl"))
    cli.json("ingest", log.user("Again").bash("make", LONG).write("s1.jsonl"))
    assert [(rows["texts"].count(b'"text"'), b"Again" in rows["texts"]) for rows in written] == [(3, False), (1, True)]
    assert cli.sql("SELECT count(*), count(text) FROM internal.texts") == [(4 + 2, 4)]
    cli.json("ingest", "s1.jsonl", "--db", "fresh/t.duckdb")
    assert contents("store/traces.duckdb") == contents("fresh/t.duckdb")


def test_only_the_lots_that_differ_are_written_and_saved_results_go(cli, written):
    log = Claude().user("Go")
    for turn in range(250):
        log.bash(f"make {turn}", input=1000 + 200 * turn)
    cli.json("ingest", log.write("s1.jsonl"))
    cli.json("simulate", "s1")
    cli.json("ingest", log.bash("make", input=51_000).write("s1.jsonl"))
    assert [rows["calls"].count(b"\n") for rows in written] == [250, 51]
    assert cli.sql("SELECT count(*) FROM simulations") == [(0,)]
    cli.json("ingest", "s1.jsonl", "--db", "fresh/t.duckdb")
    assert contents("store/traces.duckdb") == contents("fresh/t.duckdb")


def test_its_earlier_copy_is_not_read(cli, monkeypatch, workspace):
    log = Claude().user("Go").say()
    cli.json("ingest", log.write("s1.jsonl"))
    (earlier,) = workspace.folder.kept.glob("*.zst")
    opened, unpack = set(), kept._open
    monkeypatch.setattr(kept, "_open", lambda path: opened.add(path.name) or unpack(path))
    assert cli.json("ingest", log.user("Again").say().write("s1.jsonl"))["calls_added"] == 1
    assert opened == {path.name for path in workspace.folder.kept.glob("*.zst")} != {earlier.name}
    assert not earlier.exists()


def test_of_runs_without_times_the_one_that_grew_is_the_latest(cli):
    logs = {name: Claude(name, timestamp=None).user("Go").say() for name in ("s1", "s2")}
    for time, name in enumerate(["s1", "s2", "s1"], 1):
        os.utime(path := logs[name].say().write(f"{name}.jsonl"), (time, time))
        cli.json("ingest", path)
        assert cli.json("show", "latest")["run"]["run_id"] == name


def test_a_longer_file_with_another_start_has_not_grown(cli):
    cli.json("ingest", Claude("s1").user("First").say().write("log.jsonl"))
    cli.json("ingest", Claude("s2").user("Second").say().say().write("log.jsonl"))
    assert cli.sql("SELECT run_id, text FROM blocks WHERE kind = 'prompt' ORDER BY 1") == [
        ("s1", "First"),
        ("s2", "Second"),
    ]
