from builders import Claude

FIRST, SECOND = "aaaaaaaa-1111-4111-8111-111111111111", "bbbbbbbb-2222-4222-8222-222222222222"


def listed(cli):
    return sorted(line.partition("  ")[0] for line in cli("runs").out.splitlines() if "2026-" in line)


def test_a_log_that_someone_named_is_listed_by_that_name_while_it_leads_to_the_run(cli, tmp_path):
    def log(session, path):
        return Claude(session).user("Go").say(id=f"msg_{session}").write(tmp_path / path)

    cli("ingest", log(FIRST, "试验-1.jsonl"), log(SECOND, f"{SECOND}.jsonl"))
    assert listed(cli) == ["bbbbbbbb", "试验-1 (aaaaaaaa)"]
    cli("label", "bbbbbbbb", "--name", "base")
    cli("ingest", log("cccccccc-3333-4333-8333-333333333333", "other/试验-1.jsonl"))
    assert listed(cli) == ["aaaaaaaa", "base", "cccccccc"]
