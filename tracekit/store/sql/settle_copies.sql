-- Decides which run owns each call that several logs hold.

-- A client's own log comes before a wire log, and a parent before its child. A copy keeps its timestamps, so of two
-- runs that begin alike the one that ended first is taken as the original. Of two wire logs, one that has all the text comes first.
CREATE OR REPLACE TEMP TABLE contested AS
WITH named AS (
    SELECT c.run_id, c.seq, coalesce(m.same_as, c.call_id) AS id, internal.prompt_tokens(c.usage) AS prompt,
        if(m.same_as IS NULL, c.logged_at, NULL) AS logged_at
    FROM internal.calls c LEFT JOIN matches m USING (call_id) WHERE NOT c.inherited
), dated AS (
    -- A relay may reuse an id. Clients' records that agree in neither prompt size nor time are different calls, each
    -- known by its time. A wire log's record goes with the one of its size, else with the first.
    SELECT run_id, seq, id, coalesce(
        min(logged_at) FILTER (NOT from_wire) OVER (PARTITION BY id, prompt),
        min(logged_at) FILTER (NOT from_wire) OVER (PARTITION BY id)
    ) AS made_at
    FROM named JOIN internal.runs USING (run_id) WHERE id IN (SELECT id FROM named GROUP BY id HAVING count(*) > 1)
), repeated AS (
    SELECT run_id, seq, concat(id, ' ', made_at) AS identity FROM dated
), held_by_parent AS (
    SELECT DISTINCT child.run_id, child.seq, true AS parent_holds_it
    FROM repeated child JOIN internal.runs r USING (run_id)
    JOIN repeated parent ON parent.run_id = r.parent_run_id AND parent.identity = child.identity
)
SELECT identity, run_id, seq, c.turn, c.usage, c.output_is_lower_bound, c.tier, c.shares,
    row_number() OVER (
        PARTITION BY identity
        ORDER BY r.from_wire, c.turn IS NULL, parent_holds_it NULLS FIRST, r.relation IS NOT DISTINCT FROM 'fork',
            r.from_wire AND (r.incomplete OR r.title IS NULL),
            r.client IN ('pydantic_ai', 'langchain'),  -- a saved history lacks the prompts that were sent
            r.started_at, r.ended_at, run_id, seq
    ) AS claim,
    row_number() OVER (
        PARTITION BY identity
        ORDER BY c.usage.output DESC NULLS LAST, c.usage.cache_write DESC, c.usage.cache_write_1h DESC,
            c.output_is_lower_bound, c.cache_unknown, c.tier = 'standard', r.from_wire, run_id, seq
    ) AS knowledge
FROM repeated JOIN internal.calls c USING (run_id, seq) JOIN internal.runs r USING (run_id)
LEFT JOIN held_by_parent USING (run_id, seq);

INSERT INTO internal.copies
SELECT copy.run_id, copy.seq, copy.turn, owner.run_id
FROM contested copy JOIN contested owner USING (identity) WHERE copy.claim > 1 AND owner.claim = 1;

INSERT INTO internal.corrections
SELECT owner.run_id, owner.seq, best.usage, best.output_is_lower_bound, best.tier, best.shares
FROM contested owner JOIN contested best USING (identity)
WHERE owner.claim = 1 AND best.knowledge = 1
    AND (owner.usage, owner.output_is_lower_bound, owner.tier) IS DISTINCT FROM (best.usage, best.output_is_lower_bound, best.tier);

DROP TABLE contested;
