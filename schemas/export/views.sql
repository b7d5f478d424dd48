-- Combines any number of exports into views named like a store's tables, with no call counted twice.
-- It reads exported_calls, exported_runs and so on: the rows of every export, overlaps included.
--
-- DuckDB and ClickHouse both run this file, so it keeps to the SQL that they share. In ClickHouse an alias hides a
-- column of the same name, which is why a changed value takes a new name until the last step.
-- The rules follow those by which one store settles its logs (tracekit/store/sql/match_calls.sql and settle_*.sql).

-- Each run, from the export that followed it furthest; a client's own log before a wire log. Export ids sort by time.
CREATE OR REPLACE VIEW combine_runs AS
SELECT * FROM exported_runs
QUALIFY row_number() OVER (
    PARTITION BY run_id ORDER BY from_wire, ended_at DESC NULLS LAST, turns DESC, export_id DESC
) = 1;

CREATE OR REPLACE VIEW combine_distinct_calls AS
SELECT call_id, run_id, client, from_wire, anonymous, conversation, logged_at, prompt_tokens, cache_read_tokens,
    output_tokens, output_is_lower_bound, cache_unknown,
    regexp_replace(regexp_replace(model, '^.*/', ''), '-[0-9]{4}-?[0-9]{2}-?[0-9]{2}$', '') AS bare_model
FROM exported_calls
WHERE purpose <> 'unitemised'
QUALIFY row_number() OVER (PARTITION BY client, call_id ORDER BY output_tokens DESC, run_id) = 1;

-- A call with no provider id, and the record of the same call in a log of another kind. Never by usage alone.
CREATE OR REPLACE VIEW combine_wire_matches AS
WITH numbered AS (
    SELECT *, row_number() OVER (
        PARTITION BY client, conversation, prompt_tokens, cache_read_tokens, output_tokens ORDER BY logged_at, call_id
    ) AS nth
    FROM combine_distinct_calls
), pairs AS (
    SELECT a.call_id AS copy_id, a.client AS copy_client, b.call_id AS same_as, b.anonymous AS weak,
        NOT coalesce(a.conversation = b.conversation AND a.nth = b.nth, false) AS loose,
        abs(date_diff('second', a.logged_at, b.logged_at)) AS seconds
    FROM numbered a
    JOIN numbered b ON a.prompt_tokens = b.prompt_tokens
    WHERE a.anonymous AND a.client <> b.client AND (a.from_wire OR b.from_wire)
        AND (a.cache_read_tokens = b.cache_read_tokens OR a.cache_unknown OR b.cache_unknown)
        AND (NOT b.anonymous OR b.client < a.client)
        AND (a.output_tokens = b.output_tokens
            OR (a.output_is_lower_bound AND a.output_tokens < b.output_tokens)
            OR (b.output_is_lower_bound AND b.output_tokens < a.output_tokens))
        AND (a.conversation = b.conversation OR position(b.call_id || ':' IN a.call_id) = 1
            OR (a.bare_model = b.bare_model AND (
                ((a.conversation IS NULL OR b.conversation IS NULL) AND seconds < 600)
                OR (a.from_wire AND b.from_wire AND abs(date_diff('millisecond', a.logged_at, b.logged_at)) < 1000)
            )))
), nearest AS (
    SELECT * FROM pairs
    QUALIFY row_number() OVER (PARTITION BY copy_client, copy_id ORDER BY weak, loose, seconds, same_as) = 1
)
SELECT copy_id, same_as FROM nearest
QUALIFY row_number() OVER (PARTITION BY copy_client, same_as ORDER BY loose, seconds, copy_id) = 1;

-- An old Codex fork repeats its ancestors' usage, and a store without their logs bills that to the fork. Such a call's
-- id is its thread's id and a mark made from the running total, so the original has the same mark.
CREATE OR REPLACE VIEW combine_fork_matches AS
WITH RECURSIVE descent AS (
    SELECT run_id AS fork_id, started_at AS forked_at, parent_run_id AS ancestor_id, 1 AS depth
    FROM combine_runs WHERE client = 'codex' AND parent_run_id IS NOT NULL
    UNION ALL
    SELECT d.fork_id, d.forked_at, r.parent_run_id, d.depth + 1
    FROM descent d JOIN combine_runs r ON r.run_id = d.ancestor_id
    WHERE r.parent_run_id IS NOT NULL AND d.depth < 32
), marked AS (
    SELECT call_id, run_id, logged_at, substring(call_id, length(run_id) + 1) AS mark, export_id
    FROM exported_calls WHERE client = 'codex' AND anonymous
)
SELECT c.call_id AS copy_id, argMax(original.call_id, d.depth) AS same_as
FROM marked c
JOIN descent d ON d.fork_id = c.run_id
JOIN marked original ON original.run_id = d.ancestor_id AND original.mark = c.mark
WHERE original.logged_at <= d.forked_at OR original.logged_at = c.logged_at
GROUP BY c.call_id
-- A store that had both logs and billed both calls knew them to be two.
HAVING count(*) FILTER (WHERE c.export_id = original.export_id) = 0;

-- Every export's record of every itemised call. The owner is the same in all the records of a call, and the one with
-- knowledge = 1 has its final usage.
CREATE OR REPLACE VIEW combine_claims AS
WITH matches AS (
    SELECT copy_id, min(same_as) AS same_call_id
    FROM (SELECT * FROM combine_wire_matches UNION ALL SELECT * FROM combine_fork_matches)
    GROUP BY copy_id
), origins AS (
    SELECT run_id, parent_run_id, forked, started_at, ended_at FROM combine_runs
), records AS (
    -- One export may have been copied or loaded twice.
    SELECT DISTINCT * FROM exported_calls WHERE purpose <> 'unitemised'
), named AS (
    SELECT *, coalesce(same_call_id, call_id) AS identity,
        if(from_wire OR same_call_id IS NOT NULL, NULL, logged_at) AS clients_time
    FROM (SELECT * FROM records JOIN origins USING (run_id)) c
    LEFT JOIN matches ON copy_id = call_id
), dated AS (
    -- A relay may reuse an id. Clients' records that agree in neither prompt size nor time are different calls.
    SELECT *, coalesce(
        min(clients_time) OVER (PARTITION BY identity, prompt_tokens), min(clients_time) OVER (PARTITION BY identity)
    ) AS made_at
    FROM named
), holders AS (
    SELECT DISTINCT run_id AS holder_id, call_id AS held_id FROM exported_calls
)
SELECT *,
    first_value(call_id) OVER claim AS owner_call_id,
    first_value(run_id) OVER claim AS owner_run_id,
    first_value(client) OVER claim AS owner_client,
    first_value(model) OVER claim AS owner_model,
    first_value(purpose) OVER claim AS owner_purpose,
    first_value(turn) OVER claim AS owner_turn,
    first_value(reasoning_effort) OVER claim AS owner_effort,
    first_value(seq) OVER claim AS owner_seq,
    first_value(logged_at) OVER claim AS owner_logged_at,
    first_value(conversation) OVER claim AS owner_conversation,
    row_number() OVER (
        PARTITION BY identity, made_at
        ORDER BY output_tokens DESC, cache_write_tokens DESC, cache_write_1h_tokens DESC, output_is_lower_bound,
            coalesce(cache_unknown, false), tier = 'standard', cost_usd IS NULL, from_wire, forked, started_at,
            ended_at, run_id, export_id DESC
    ) AS knowledge
FROM dated LEFT JOIN holders ON holder_id = parent_run_id AND held_id = call_id
WINDOW claim AS (
    PARTITION BY identity, made_at
    ORDER BY from_wire, turn IS NULL, holder_id IS NOT NULL, forked, started_at, ended_at, run_id, export_id DESC
    ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
);

-- Each export's remainders. A fork's running total starts from its parent's, so where the export lacks the parent,
-- the remainder still holds some of the parent's.
CREATE OR REPLACE VIEW combine_stated_remainders AS
WITH orphans AS (
    SELECT DISTINCT export_id, run_id, parent_run_id AS missing_parent
    FROM exported_runs
    ANTI JOIN (SELECT export_id, run_id AS parent_run_id FROM exported_runs) held USING (export_id, parent_run_id)
    WHERE forked AND client = 'claude_code'
)
SELECT *
FROM (SELECT DISTINCT * FROM exported_calls WHERE purpose = 'unitemised') stated
LEFT JOIN orphans USING (export_id, run_id);

-- Each remainder, less what other exports itemise of its running total and its own export did not.
CREATE OR REPLACE VIEW combine_shrunk_remainders AS
WITH scopes AS (
    SELECT export_id AS stated_in, call_id AS remainder_id, run_id AS its_run, model AS its_model,
        logged_at AS stated_at, conversation AS scope, false AS inherited
    FROM combine_stated_remainders
    UNION ALL
    SELECT export_id, call_id, run_id, model, logged_at, missing_parent, true
    FROM combine_stated_remainders WHERE missing_parent IS NOT NULL
), candidates AS (
    SELECT *, if(knowledge = 1, 1, 0) - if(export_id = stated_in, 1, 0) AS weight,
        -- A total ends where the run goes on after it, and an inherited one with the last call that the fork copied.
        min(if(owner_run_id = its_run AND owner_turn IS NOT NULL AND owner_logged_at > stated_at, owner_logged_at, NULL))
            OVER total AS resumed_at,
        max(if(export_id = stated_in, owner_logged_at, NULL)) OVER total AS copied_until
    FROM scopes JOIN combine_claims ON owner_conversation = scope
    WINDOW total AS (PARTITION BY stated_in, remainder_id, scope)
), explained AS (
    SELECT stated_in, remainder_id, sum(weight * input_tokens) AS less_input,
        sum(weight * cache_read_tokens) AS less_read, sum(weight * cache_write_tokens) AS less_write,
        sum(weight * cache_write_1h_tokens) AS less_write_1h, sum(weight * output_tokens) AS less_output,
        sum(weight * web_searches) AS less_searches
    FROM candidates
    WHERE (its_model IS NULL OR owner_model = its_model OR position(its_model || '-20' IN owner_model) = 1)
        AND if(inherited, owner_logged_at <= copied_until, coalesce(owner_logged_at < resumed_at, true))
    GROUP BY stated_in, remainder_id
), shrunk AS (
    SELECT *,
        greatest(0, input_tokens - coalesce(less_input, 0)) AS left_input,
        greatest(0, cache_read_tokens - coalesce(less_read, 0)) AS left_read,
        greatest(0, cache_write_tokens - coalesce(less_write, 0)) AS left_write,
        greatest(0, cache_write_1h_tokens - coalesce(less_write_1h, 0)) AS left_write_1h,
        greatest(0, output_tokens - coalesce(less_output, 0)) AS left_output,
        greatest(0, web_searches - coalesce(less_searches, 0)) AS left_searches
    FROM combine_stated_remainders LEFT JOIN explained ON stated_in = export_id AND remainder_id = call_id
)
-- The latest total counts. Totals only grow, so where times cannot tell, it is the one that leaves most.
SELECT * FROM shrunk
QUALIFY row_number() OVER (
    PARTITION BY call_id
    ORDER BY logged_at DESC NULLS LAST, missing_parent IS NOT NULL, left_input + left_read + left_write + left_output DESC,
        input_rate IS NULL, export_id DESC
) = 1;

-- Those, less any parent's remainder that they hold, priced at the rates of their export.
CREATE OR REPLACE VIEW combine_remainders AS
WITH parents AS (
    SELECT run_id AS parent_id, model AS parent_model, left_input AS parent_input, left_read AS parent_read,
        left_write AS parent_write, left_write_1h AS parent_write_1h, left_output AS parent_output,
        left_searches AS parent_searches
    FROM combine_shrunk_remainders
), own AS (
    SELECT *,
        CAST(greatest(0, left_input - coalesce(parent_input, 0)) AS BIGINT) AS own_input,
        CAST(greatest(0, left_read - coalesce(parent_read, 0)) AS BIGINT) AS own_read,
        CAST(greatest(0, left_write - coalesce(parent_write, 0)) AS BIGINT) AS own_write,
        CAST(least(own_write, greatest(0, left_write_1h - coalesce(parent_write_1h, 0))) AS BIGINT) AS own_write_1h,
        CAST(greatest(0, left_output - coalesce(parent_output, 0)) AS BIGINT) AS own_output,
        CAST(greatest(0, left_searches - coalesce(parent_searches, 0)) AS BIGINT) AS own_searches
    FROM combine_shrunk_remainders LEFT JOIN parents ON parent_id = missing_parent AND parent_model = model
)
SELECT *, own_input + own_read + own_write AS own_prompt,
    (
        own_input * input_rate + own_read * cache_read_rate + (own_write - own_write_1h) * cache_write_rate
        + own_write_1h * cache_write_1h_rate
    ) / 1e6 AS prompt_usd,
    own_output * output_rate / 1e6 + if(own_searches > 0, own_searches * web_search_rate / 1e3, 0) AS output_usd
FROM own
WHERE own_input + own_read + own_write + own_output > 0;

-- One row per billed call. export_id names the export that knew its usage best.
CREATE OR REPLACE VIEW calls AS
SELECT c.owner_call_id AS call_id, c.owner_run_id AS run_id, c.owner_client AS client, c.owner_model AS model,
    c.owner_purpose AS purpose, c.owner_turn AS turn, c.owner_seq AS seq, c.owner_logged_at AS logged_at, input_tokens,
    cache_read_tokens, cache_write_tokens, output_tokens, prompt_tokens, cache_write_1h_tokens, web_searches, tier,
    output_is_lower_bound, cost_usd, file, line, cache_unknown, c.owner_effort AS reasoning_effort, store_id, export_id
FROM combine_claims c WHERE knowledge = 1
UNION ALL
SELECT call_id, run_id, client, model, purpose, turn, seq, logged_at, own_input, own_read, own_write, own_output,
    own_prompt, own_write_1h, own_searches, tier, output_is_lower_bound, prompt_usd + output_usd, file, line,
    cache_unknown, reasoning_effort, store_id, export_id
FROM combine_remainders;

-- For the tables that divide a call: the export to take them from, and what to call the call.
CREATE OR REPLACE VIEW combine_best AS
SELECT export_id, run_id, call_id, owner_call_id, owner_run_id, owner_turn, owner_purpose
FROM combine_claims WHERE knowledge = 1;

CREATE OR REPLACE VIEW ledger AS
SELECT DISTINCT l.owner_call_id AS call_id, l.owner_run_id AS run_id, l.owner_turn AS turn, l.owner_purpose AS purpose,
    logged_at, source, bill, tokens, input_tokens, cache_read_tokens, cache_write_tokens, cost_usd
FROM (SELECT * FROM exported_ledger JOIN combine_best USING (export_id, run_id, call_id)) l
UNION ALL
SELECT call_id, run_id, turn, purpose, logged_at, part, part, if(part = 'output', own_output, own_prompt),
    if(part = 'output', 0, own_input), if(part = 'output', 0, own_read), if(part = 'output', 0, own_write),
    if(prompt_usd + output_usd IS NULL, NULL, if(part = 'output', output_usd, prompt_usd))
FROM combine_remainders CROSS JOIN (SELECT 'unexplained' AS part UNION ALL SELECT 'output') parts
WHERE if(part = 'output', own_output + own_searches, own_prompt) > 0;

CREATE OR REPLACE VIEW tool_ledger AS
SELECT DISTINCT l.owner_call_id AS call_id, l.owner_run_id AS run_id, l.owner_turn AS turn, logged_at, tool, tokens, cost_usd
FROM (SELECT * FROM exported_tool_ledger JOIN combine_best USING (export_id, run_id, call_id)) l;

-- The turns that a run's export took for its own, and that another run turns out to own.
CREATE OR REPLACE VIEW combine_copied_turns AS
SELECT DISTINCT run_id, turn, export_id, owner_run_id, from_wire AND client <> owner_client AS second_log
FROM combine_claims WHERE run_id <> owner_run_id AND turn IS NOT NULL;

-- What happened in a run comes from the export that followed it furthest, less the copied turns.
CREATE OR REPLACE VIEW tool_calls AS
SELECT DISTINCT * FROM exported_tool_calls
WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs)
    AND (run_id, turn) NOT IN (SELECT run_id, turn FROM combine_copied_turns);

CREATE OR REPLACE VIEW actions AS
SELECT DISTINCT * FROM exported_actions
WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs)
    AND (run_id, turn) NOT IN (SELECT run_id, turn FROM combine_copied_turns);

CREATE OR REPLACE VIEW context_changes AS
SELECT DISTINCT * FROM exported_context_changes
WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs)
    AND (run_id, turn) NOT IN (SELECT run_id, turn FROM combine_copied_turns);

CREATE OR REPLACE VIEW cache_breaks AS
SELECT DISTINCT * FROM exported_cache_breaks
WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs)
    AND (run_id, turn) NOT IN (SELECT run_id, turn FROM combine_copied_turns);

CREATE OR REPLACE VIEW rate_limits AS
SELECT DISTINCT * FROM exported_rate_limits
WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs)
    AND (turn IS NULL OR (run_id, turn) NOT IN (SELECT run_id, turn FROM combine_copied_turns));

CREATE OR REPLACE VIEW drift_events AS
SELECT DISTINCT * FROM exported_drift_events
WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs)
    AND (run_id, turn) NOT IN (SELECT run_id, turn FROM combine_copied_turns);

CREATE OR REPLACE VIEW corrections AS
SELECT DISTINCT * FROM exported_corrections
WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs)
    AND (run_id, turn) NOT IN (SELECT run_id, turn FROM combine_copied_turns);

CREATE OR REPLACE VIEW drift_runs AS
SELECT DISTINCT * FROM exported_drift_runs
WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs)
    AND run_id NOT IN (SELECT run_id FROM combine_copied_turns WHERE second_log);

CREATE OR REPLACE VIEW drift_rules AS
SELECT DISTINCT * FROM exported_drift_rules WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs);

CREATE OR REPLACE VIEW drift_rule_status AS
SELECT DISTINCT * FROM exported_drift_rule_status WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs);

CREATE OR REPLACE VIEW rule_files AS
SELECT DISTINCT * FROM exported_rule_files WHERE (export_id, run_id) IN (SELECT export_id, run_id FROM combine_runs);

-- A run's parent and root may be in another export.
CREATE OR REPLACE VIEW combine_lineage AS
WITH RECURSIVE chain AS (
    SELECT run_id AS start_id, run_id AS top_id, 0 AS depth FROM combine_runs
    UNION ALL
    SELECT c.start_id, r.parent_run_id, c.depth + 1
    FROM chain c JOIN combine_runs r ON r.run_id = c.top_id
    WHERE r.relation IN ('subagent', 'duplicate') AND r.parent_run_id IN (SELECT run_id FROM exported_runs) AND c.depth < 32
), roots AS (
    SELECT start_id, argMax(top_id, depth) AS root_id FROM chain GROUP BY start_id
), copied AS (
    SELECT run_id, export_id, argMax(owner_run_id, turn) AS source_id, argMax(second_log, turn) AS twice,
        count(*) AS copied_turns
    FROM combine_copied_turns GROUP BY run_id, export_id
), links AS (
    SELECT *, if(twice, source_id, coalesce(parent_run_id, source_id)) AS new_parent_id,
        if(twice, 'duplicate', coalesce(relation, if(source_id IS NULL, NULL, 'fork'))) AS new_relation,
        if(twice, source_id, run_id) AS start_id, turns - coalesce(copied_turns, 0) AS own_turns
    FROM combine_runs LEFT JOIN copied USING (run_id, export_id)
)
SELECT * FROM links JOIN roots USING (start_id);

-- One row per run, with its totals worked out again from the combined calls.
CREATE OR REPLACE VIEW runs AS
WITH own AS (
    SELECT run_id, count(*) FILTER (WHERE purpose <> 'unitemised') AS own_calls, count(*) - count(cost_usd) AS own_unpriced,
        max(if(turn IS NULL, NULL, prompt_tokens)) AS own_peak, sum(cost_usd) AS own_usd,
        count(*) FILTER (WHERE cache_unknown AND cost_usd IS NOT NULL) AS own_upper_bound
    FROM calls GROUP BY run_id
), compacted AS (
    SELECT run_id, count(*) AS own_compactions FROM context_changes WHERE kind = 'compaction' GROUP BY run_id
), totals AS (
    SELECT *, sum(if(new_relation = 'subagent' AND run_id <> root_id, 1, 0)) OVER family AS family_subagents,
        sum(own_usd) OVER family AS family_usd
    FROM (SELECT * FROM combine_lineage LEFT JOIN own USING (run_id)) l LEFT JOIN compacted USING (run_id)
    WINDOW family AS (PARTITION BY root_id)
)
SELECT run_id, name, client, new_parent_id AS parent_run_id, new_relation AS relation, root_id AS root_run_id, title,
    project, git_branch, client_version, model, started_at, ended_at, own_turns AS turns, coalesce(own_calls, 0) AS calls,
    coalesce(own_compactions, 0) AS compactions, own_peak AS peak_tokens, own_usd AS cost_usd,
    coalesce(own_unpriced, 0) AS unpriced_calls, if(root_id = run_id, family_subagents, NULL) AS subagents,
    if(root_id = run_id, family_usd, NULL) AS cost_with_subagents_usd, file,
    coalesce(own_upper_bound, 0) AS upper_bound_calls, repository, person, store_id, export_id
FROM totals;
