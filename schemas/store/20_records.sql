-- The records of tracekit/model.py as each log gives them, field for field. A batch's rows mostly lie together, so
-- a filter on it skips most of a large table. There are no keys: an index would make loading nine times slower.
-- `lot` is the hash of up to 200 rows that were staged together. The next reading writes only the lots that differ.

CREATE TABLE internal.runs (
    batch INTEGER, lot UBIGINT,
    run_id VARCHAR, client VARCHAR, parent_run_id VARCHAR, relation VARCHAR, title VARCHAR, cwd VARCHAR,
    git_branch VARCHAR, client_version VARCHAR, "window" BIGINT, from_wire BOOLEAN, started_at TIMESTAMP,
    ended_at TIMESTAMP, file VARCHAR, incomplete BOOLEAN, git_remote VARCHAR,
    paths VARCHAR[],  -- every file that has held part of it
    names VARCHAR[]   -- their names, as users type them
);

-- One call may be here several times: once for each run whose log holds it.
CREATE TABLE internal.calls (
    batch INTEGER, lot UBIGINT, run_id VARCHAR, call_id VARCHAR, seq INTEGER, purpose VARCHAR, model VARCHAR,
    usage STRUCT(input BIGINT, cache_read BIGINT, cache_write BIGINT, output BIGINT, cache_write_1h BIGINT, web_searches BIGINT),
    estimate STRUCT(input BIGINT, cache_read BIGINT, cache_write BIGINT, output BIGINT, cache_write_1h BIGINT, web_searches BIGINT),
    output_is_lower_bound BOOLEAN, tier VARCHAR, error VARCHAR, overflow BOOLEAN, anonymous BOOLEAN,
    conversation VARCHAR, inherited BOOLEAN, turn INTEGER, logged_at TIMESTAMP, file VARCHAR, line BIGINT,
    shares STRUCT(source VARCHAR, input BIGINT, cache_read BIGINT, cache_write BIGINT)[],
    cache_unknown BOOLEAN, miss_reason VARCHAR, reasoning_effort VARCHAR,
    limits STRUCT(name VARCHAR, plan VARCHAR, window_minutes BIGINT, used_percent DOUBLE, resets_at TIMESTAMP)[]
);

-- `text_id` is the batch times 2^32 plus a counter; 0 stands for the empty text. A batch holds each text once.
-- Rows whose counter is 0 are padding after a long text, which keeps row groups small.
-- By `hash`, the next reading of a log finds the texts that need not be written again.
CREATE TABLE internal.texts (text_id BIGINT, hash UBIGINT, text VARCHAR USING COMPRESSION zstd);

-- Here `text`, and `added` and `removed` below, are text ids.
CREATE TABLE internal.blocks (
    batch INTEGER, lot UBIGINT,
    run_id VARCHAR, seq INTEGER, kind VARCHAR, source VARCHAR, text BIGINT, size BIGINT, tokens BIGINT,
    name VARCHAR, tool_call_id VARCHAR, until INTEGER, pinned BOOLEAN, opaque BOOLEAN, inherited BOOLEAN, turn INTEGER,
    logged_at TIMESTAMP, file VARCHAR, line BIGINT
);

CREATE TABLE internal.tool_calls (
    batch INTEGER, lot UBIGINT, run_id VARCHAR, tool_call_id VARCHAR, seq INTEGER, name VARCHAR,
    actions STRUCT(
        kind VARCHAR, path VARCHAR, change VARCHAR, command VARCHAR, dialect VARCHAR, cwd VARCHAR, added BIGINT,
        removed BIGINT, outcome VARCHAR
    )[],
    outcome VARCHAR, result_seq INTEGER, feedback VARCHAR, may_have_asked BOOLEAN, child_run_id VARCHAR,
    inherited BOOLEAN, turn INTEGER, logged_at TIMESTAMP, file VARCHAR, line BIGINT
);

CREATE TABLE internal.changes (
    batch INTEGER, lot UBIGINT, run_id VARCHAR, seq INTEGER, kind VARCHAR, trigger VARCHAR, inherited BOOLEAN, turn INTEGER,
    tokens_before BIGINT, tokens_after BIGINT, logged_at TIMESTAMP, file VARCHAR, line BIGINT
);

CREATE TABLE internal.issues (
    batch INTEGER, lot UBIGINT, file VARCHAR, line BIGINT, code VARCHAR, message VARCHAR, loss BOOLEAN
);

-- The next four are worked out over the whole store after each ingest, so they cannot depend on the order of ingests.

-- The rows of internal.calls that another run owns.
CREATE TABLE internal.copies (run_id VARCHAR, seq INTEGER, turn INTEGER, owner_run_id VARCHAR);

-- Owned rows for which another log knows better, and remainders that have shrunk.
CREATE TABLE internal.corrections AS
SELECT run_id, seq, usage, output_is_lower_bound, tier, shares FROM internal.calls LIMIT 0;

CREATE TABLE internal.lineage (run_id VARCHAR, parent_run_id VARCHAR, relation VARCHAR, root_run_id VARCHAR);

CREATE TABLE internal.repositories (run_id VARCHAR, repository VARCHAR);

-- One row per model, tier, UTC day and band that some call needs. Prices are US dollars; NULL is unknown.
CREATE TABLE rates (
    model VARCHAR,          -- The model as the logs name it.
    tier VARCHAR,           -- standard, fast, priority, flex or batch; "+us" follows for US-only inference.
    day DATE,               -- The UTC day. 1970-01-01 holds the current price, for calls that have no time.
    from_minute INTEGER,    -- The first minute of the UTC day to which the row applies.
    to_minute INTEGER,      -- The first minute to which it no longer applies.
    over_tokens BIGINT,     -- It applies to prompts larger than this; -1 in the lowest band.
    up_to_tokens BIGINT,    -- And no larger than this; NULL in the highest band.
    input DOUBLE,           -- Per million uncached input tokens.
    cache_read DOUBLE,      -- Per million tokens read from the cache.
    cache_write DOUBLE,     -- Per million tokens written to the cache for the default lifetime.
    cache_write_1h DOUBLE,  -- Per million tokens written for an hour.
    output DOUBLE,          -- Per million output tokens.
    web_search DOUBLE       -- Per thousand server-side web searches.
);
