"""What `drift` holds a run to: the goal file's rules of the run's time, and the rule file that `rules` has kept."""


def quotes(shop, run, *options):
    return [event["quote"] for event in shop.cli.json("drift", run, *options)["events"]]


def test_a_run_is_held_to_the_rules_that_were_committed_before_it(shop):
    shop.commit("not = toml = at all", "tracekit.toml", "2026-01-01")
    shop.commit('rejected_actions = "make wipe"', "tracekit.toml", "2026-02-01")
    shop.commit('rejected_actions = ["make wipe", "make drop"]', "tracekit.toml", "2026-04-01")
    for day in ("2026-01-15", "2026-03-01", "2026-05-01"):
        shop.run("$ make wipe", "$ make drop", day=day)
    assert [quotes(shop, run) for run in ("s1", "s2", "s3")] == [[], ["make wipe"], ["make wipe", "make drop"]]
    assert "2 runs began before some rules" in shop.cli("drift", "--all").err
    assert "began before" not in shop.cli("drift", "s3").err


def test_an_untracked_file_dates_from_its_saving_and_a_named_one_holds_always(shop):
    shop.save('forbidden_paths = "db/"', "tracekit.toml", "2026-04-01")
    shop.run("> Fix db/ for me", "edit db/a.sql", day="2026-03-01")
    assert quotes(shop, "s1") == []
    assert shop.cli.json("drift", "s1", "--goal", "tracekit.toml")["rules"][0]["quote"] == "Do not change db/"


def test_new_checks_and_dismissals_hold_for_words_that_the_run_had(shop):
    shop.run("rules: Keep the money exact. Never edit `a.py`.", "edit a.py: x -> float(x)", day="2026-03-01")
    check = '{ text = "Keep the money exact", checks = { kind = "content", texts = "float(" } }'
    shop.save(f'dismiss = "Never edit"\nconstraints = [{check}]', "tracekit.toml", "2026-04-01")
    assert quotes(shop, "s1") == ["Keep the money exact."]


def test_drift_uses_the_text_that_an_audit_has_kept(shop):
    shop.commit("Never force push.", day="2026-01-01")
    shop.commit("Never force push. Never edit `a.py`.", day="2026-04-01")
    shop.run("edit a.py", "$ git push -f", day="2026-03-01")
    assert quotes(shop, "s1") == []
    shop.audit("--backdate")
    assert shop.cli.sql("SELECT count(*) FROM drift_runs") == [(0,)]
    assert quotes(shop, "s1") == ["Never force push."]
    assert shop.cli.json("drift", "s1")["rules"][0]["file"] == "CLAUDE.md"
