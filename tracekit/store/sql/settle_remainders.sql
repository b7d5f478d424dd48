-- A remainder shrinks by the calls of its conversation that only other logs itemise.
INSERT INTO internal.corrections
WITH remainders AS (
    SELECT * FROM internal.calls WHERE purpose = 'unitemised'
), itemised AS (
    SELECT c.* REPLACE (coalesce(clients_conversation, conversation) AS conversation)
    FROM internal.calls c ANTI JOIN internal.copies USING (run_id, seq) LEFT JOIN adopted USING (run_id, seq)
    WHERE c.usage IS NOT NULL AND NOT c.inherited AND c.purpose <> 'unitemised'
), paired AS (
    -- A gateway may answer under another name than the one that the client keeps its total by. Such a call comes out
    -- of the smallest remainder that can hold it. A harness's total covers every model.
    SELECT r.run_id, r.seq, r.usage AS u, r.tier, c.usage AS spent, ours.from_wire,
        ours.from_wire OR coalesce(starts_with(c.model, r.model), r.model IS NULL) AS named
    FROM remainders r JOIN itemised c USING (conversation)
    JOIN internal.runs theirs ON theirs.run_id = c.run_id JOIN internal.runs ours ON ours.run_id = r.run_id
    WHERE (theirs.client <> ours.client OR theirs.from_wire <> ours.from_wire)
        AND (named OR (
            c.usage.input <= r.usage.input AND c.usage.cache_read <= r.usage.cache_read
            AND c.usage.cache_write <= r.usage.cache_write AND c.usage.output <= r.usage.output
        ))
    QUALIFY row_number() OVER (
        PARTITION BY r.run_id, c.run_id, c.seq
        ORDER BY if(named, length(r.model), -1) DESC, internal.prompt_tokens(r.usage), r.seq
    ) = 1
), known AS (
    SELECT run_id, seq, any_value(u) AS u, any_value(tier) AS tier,
        -- A harness's total that does not name cache writes has them in its input.
        sum(spent.input) + if(any_value(from_wire), greatest(0, sum(spent.cache_write) - any_value(u).cache_write), 0) AS input,
        sum(spent.cache_read) AS cache_read, sum(spent.cache_write) AS cache_write, sum(spent.output) AS output,
        sum(spent.cache_write_1h) AS cache_write_1h, sum(spent.web_searches) AS web_searches
    FROM paired GROUP BY run_id, seq
)
SELECT run_id, seq, {
    input: greatest(0, u.input - input),
    cache_read: greatest(0, u.cache_read - cache_read),
    cache_write: greatest(0, u.cache_write - cache_write),
    output: greatest(0, u.output - output),
    cache_write_1h: greatest(0, least(u.cache_write_1h - cache_write_1h, u.cache_write - cache_write)),
    web_searches: greatest(0, u.web_searches - web_searches)
}, false, tier, []
FROM known ANTI JOIN internal.corrections USING (run_id, seq);
