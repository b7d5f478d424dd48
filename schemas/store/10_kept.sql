-- What a rebuild keeps. Everything in the later files is derived from the kept logs and can be made again.

CREATE SCHEMA IF NOT EXISTS internal;

CREATE TABLE IF NOT EXISTS internal.meta (key VARCHAR NOT NULL, value VARCHAR NOT NULL);

-- Each file that ingest has looked at, so that it can pass over the unchanged ones.
CREATE TABLE IF NOT EXISTS internal.files (
    path VARCHAR NOT NULL,
    stamp VARCHAR NOT NULL,  -- size and modification time
    options JSON NOT NULL,
    issues JSON NOT NULL     -- met while the file was copied
);

-- Each kept copy, named by the hash of its content.
CREATE TABLE IF NOT EXISTS internal.logs (
    log_id VARCHAR NOT NULL,
    format VARCHAR NOT NULL,
    size BIGINT NOT NULL,
    opening VARCHAR NOT NULL,  -- a hash of its first bytes: only logs that share it can be prefixes of each other
    paths VARCHAR[] NOT NULL,  -- the files that had this content
    earlier_paths VARCHAR[] NOT NULL,  -- and those that had a prefix of it
    options JSON NOT NULL,
    keys VARCHAR[] NOT NULL,   -- logs that share a key are read together
    batch INTEGER NOT NULL     -- the rows that came of that reading
);
-- The size and modification time of the copy when it was last known to be whole.
ALTER TABLE internal.logs ADD COLUMN IF NOT EXISTS stamp VARCHAR;
-- The hash of its file as it was written, which is ten times quicker to check than that of its content.
ALTER TABLE internal.logs ADD COLUMN IF NOT EXISTS packed_hash VARCHAR;

CREATE TABLE IF NOT EXISTS internal.forgotten (run_id VARCHAR NOT NULL);
-- What the run does from this time on is not forgotten. NULL forgets it all.
ALTER TABLE internal.forgotten ADD COLUMN IF NOT EXISTS until TIMESTAMP;

-- The uuids of forgotten records, by which their summary lines in other logs are known.
CREATE TABLE IF NOT EXISTS internal.forgotten_records (uuid VARCHAR NOT NULL);

-- What a judge said of each message or tool call that it has read.
CREATE TABLE IF NOT EXISTS internal.verdicts (
    run_id VARCHAR NOT NULL,
    about VARCHAR NOT NULL,   -- a hash of the message's words, or the call's id: seqs and lines may change
    verdict VARCHAR NOT NULL  -- JSON, as in tracekit/drift/judged/verdicts.py
);

-- One row per run that was labelled with `tracekit label`.
CREATE TABLE IF NOT EXISTS labels (
    run_id VARCHAR NOT NULL,  -- The run.
    name VARCHAR,             -- A name that can stand for the run wherever RUN is asked for.
    group_name VARCHAR,       -- The group that `tracekit compare` puts it in.
    accepted BOOLEAN          -- Whether the run met its acceptance criteria; NULL is unknown.
);

-- One row per top-level run and rule file that `tracekit rules` took from its repository, because the log has no copy.
CREATE TABLE IF NOT EXISTS rule_files (
    run_id VARCHAR NOT NULL,  -- The run.
    name VARCHAR,             -- The file's path from the repository's root.
    basis VARCHAR,            -- git (the last commit before the run) or disk (the file had not changed since before the run).
    text VARCHAR USING COMPRESSION zstd  -- The file as the run had it, with its keys masked.
);
