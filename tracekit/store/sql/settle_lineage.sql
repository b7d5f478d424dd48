-- How the runs are related, by their logs and by the calls that they share.
INSERT INTO internal.lineage
WITH RECURSIVE copied AS (
    SELECT run_id, arg_max(owner_run_id, (turn IS NOT NULL, seq)) AS source FROM internal.copies
    WHERE owner_run_id <> run_id GROUP BY run_id
), links AS (
    SELECT r.run_id, r.from_wire AND source.client <> r.client AS twice,
        if(twice, source.run_id, coalesce(r.parent_run_id, source.run_id)) AS parent_run_id,
        if(twice, 'duplicate', coalesce(r.relation, if(source.run_id IS NULL, NULL, 'fork'))) AS relation
    FROM internal.runs r LEFT JOIN copied USING (run_id) LEFT JOIN internal.runs source ON source.run_id = copied.source
), chain AS (
    SELECT run_id, run_id AS top, 0 AS depth FROM links
    UNION ALL
    SELECT chain.run_id, links.parent_run_id, depth + 1
    FROM chain JOIN links ON links.run_id = chain.top JOIN links parent ON parent.run_id = links.parent_run_id
    WHERE links.relation IN ('subagent', 'duplicate') AND depth < 32  -- a damaged log may hold a cycle
)
SELECT run_id, parent_run_id, relation, root
FROM links JOIN (SELECT run_id, arg_max(top, depth) AS root FROM chain GROUP BY run_id) USING (run_id);
