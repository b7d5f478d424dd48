-- The newest top-level run, of the repositories in $here if they have any. A log without times goes by its file's.
SELECT run_id, list_contains($here::VARCHAR[], repository) IS TRUE AS is_here
FROM internal.runs r JOIN internal.lineage l USING (run_id) LEFT JOIN internal.repositories USING (run_id)
LEFT JOIN internal.files f ON f.path = r.file
ORDER BY is_here DESC, l.relation IN ('subagent', 'duplicate') IS TRUE, ended_at DESC NULLS LAST,
    TRY_CAST(split_part(f.stamp, ':', 2) AS BIGINT) DESC NULLS LAST, batch DESC, run_id
LIMIT 1;
