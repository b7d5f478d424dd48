-- Clears what was settled before, and says which of the costlier steps have anything to do.
DELETE FROM internal.copies;
DELETE FROM internal.corrections;
DELETE FROM internal.lineage;
CREATE OR REPLACE TEMP TABLE matches (call_id VARCHAR, same_as VARCHAR);
CREATE OR REPLACE TEMP TABLE adopted (run_id VARCHAR, seq BIGINT, clients_conversation VARCHAR);

SELECT (SELECT bool_or(from_wire) AND count(DISTINCT client) > 1 FROM internal.runs) AS has_two_sides,
    count(*) FILTER (NOT inherited) > count(DISTINCT call_id) FILTER (NOT inherited) AS has_repeats,
    bool_or(purpose = 'unitemised') AS has_remainders
FROM internal.calls;
