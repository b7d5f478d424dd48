-- For runs whose log has a short name of its own, such as run-42, that name. RUN must lead from it to the run.
SELECT run_id, min(name)
FROM (
    SELECT any_value(run_id) AS run_id, name FROM (SELECT run_id, unnest(names) AS name FROM internal.runs)
    GROUP BY name HAVING count(*) = 1
)
WHERE regexp_full_match(name, '[\pL\pN][\pL\pN_.-]{0,15}') AND NOT contains(run_id, name) AND name <> 'latest'
    AND name NOT IN (SELECT run_id FROM internal.runs UNION SELECT name FROM labels WHERE name IS NOT NULL)
    AND run_id NOT IN (SELECT run_id FROM labels WHERE name IS NOT NULL)
GROUP BY run_id;
