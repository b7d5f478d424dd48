-- Each run with its parent and its size, in the order in which the store holds them.
-- The size is in blocks. Reading 50 bytes for rules takes as long as one block does.
SELECT r.run_id, l.parent_run_id, l.relation,
    count(b.seq) + coalesce(sum(b.size) FILTER (b.kind IN ('prompt', 'rule_file')), 0) // 50 AS blocks
FROM internal.runs r
JOIN internal.lineage l USING (run_id)
LEFT JOIN internal.blocks b USING (run_id)
GROUP BY r.run_id, l.parent_run_id, l.relation, r.batch
ORDER BY r.batch, r.run_id
