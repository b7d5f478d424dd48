-- One row per run: an agent thread with its own context. Totals cover the calls that it owns.
CREATE VIEW runs AS
WITH own AS (
    SELECT run_id, count(*) FILTER (purpose <> 'unitemised') AS calls, count(*) - count(cost_usd) AS unpriced_calls,
        max(prompt_tokens) FILTER (turn IS NOT NULL) AS peak_tokens, sum(cost_usd) AS cost_usd,
        count(*) FILTER (cache_unknown AND cost_usd IS NOT NULL) AS upper_bound_calls
    FROM calls GROUP BY run_id
), turns AS (
    SELECT run_id, count(*) AS turns, arg_max(model, seq) AS model
    FROM internal.calls ANTI JOIN internal.copies USING (run_id, seq)
    WHERE turn IS NOT NULL AND NOT inherited GROUP BY run_id
), families AS (
    SELECT root_run_id AS run_id, count(*) FILTER (relation = 'subagent' AND run_id <> root_run_id) AS subagents,
        sum(cost_usd) AS cost_usd
    FROM internal.lineage LEFT JOIN own USING (run_id) GROUP BY root_run_id
), compactions AS (
    SELECT run_id, count(*) AS compactions FROM internal.changes ANTI JOIN internal.copies USING (run_id, turn)
    WHERE kind = 'compaction' AND NOT inherited GROUP BY run_id
)
SELECT
    r.run_id,                 -- The session or thread id; for a harness log, its own run id or one made from its content.
    labels.name,              -- The name given with `tracekit label`.
    r.client,                 -- claude_code, codex, opencode, pi, gemini_cli, or the harness format's name.
    l.parent_run_id,          -- The run that it came from, which may not be in the store.
    l.relation,               -- subagent, fork, duplicate (a second log of the parent), or NULL.
    l.root_run_id,            -- The top of its chain of subagents; itself when it is no subagent.
    r.title,                  -- The client's title, else the start of the first prompt.
    r.cwd AS project,         -- The working folder, with forward slashes.
    r.git_branch,             -- The branch at its start.
    r.client_version,         -- The client's version at its start.
    turns.model,              -- The model of its last turn.
    r.started_at,             -- Its first record, in UTC.
    r.ended_at,               -- Its last record, in UTC.
    coalesce(turns.turns, 0) AS turns,                    -- Its own turns, with or without usage.
    coalesce(own.calls, 0) AS calls,                      -- Its billed calls of every purpose.
    coalesce(compactions.compactions, 0) AS compactions,  -- How often its context was compacted.
    own.peak_tokens,          -- The largest prompt of any turn, in tokens.
    own.cost_usd,             -- US dollars for its own priced calls; NULL when there are none.
    coalesce(own.unpriced_calls, 0) AS unpriced_calls,    -- Its calls that cost_usd leaves out.
    families.subagents,       -- Subagents at any depth; NULL for a run that is not a root.
    families.cost_usd AS cost_with_subagents_usd,         -- US dollars with those; NULL for a run that is not a root.
    r.file,                   -- Its first log.
    coalesce(own.upper_bound_calls, 0) AS upper_bound_calls,  -- Its priced calls with no cache counts, which make cost_usd an upper bound.
    repositories.repository   -- The main folder of its repository, the same for all worktrees and subfolders; else the working folder. A subagent has its root's.
FROM internal.runs r
JOIN internal.lineage l USING (run_id)
LEFT JOIN internal.repositories USING (run_id)
LEFT JOIN labels USING (run_id)
LEFT JOIN own USING (run_id)
LEFT JOIN turns USING (run_id)
LEFT JOIN families USING (run_id)
LEFT JOIN compactions USING (run_id);

-- One row per piece of context in a run. It is in the prompt of each call with seq < calls.seq < until_seq.
CREATE VIEW blocks AS
SELECT
    b.run_id,                 -- The run.
    b.seq,                    -- Where it entered the run's timeline.
    b.until AS until_seq,     -- Where it left the context; NULL when it never did.
    b.turn,                   -- The turn that wrote it or called for it, else the first turn that saw it.
    b.kind,                   -- prompt (typed by a human), task, reply, reasoning, tool_call, tool_result, pointer, summary, system, tools, rule_file, injected, todo, task_state, recall or unlogged.
    b.source,                 -- The ledger source that pays for it.
    b.name,                   -- The tool, the rule file's path or the kind of injected text.
    b.tool_call_id,           -- The tool call that it is or answers.
    coalesce(t.text, '') AS text,  -- The whole text. An image is a hash and a size.
    b.size AS bytes,          -- Its size in UTF-8 bytes, encrypted content included.
    b.tokens AS estimated_tokens,  -- Its size in tokens: an estimate, anchored to recorded usage where there is any.
    b.opaque,                 -- The model could read more than the text: encrypted or withheld content.
    b.inherited OR copy.turn IS NOT NULL AS inherited,  -- It is a copy of history; leave these out when counting events.
    b.logged_at,              -- When it was logged, in UTC.
    b.file,                   -- The log that holds it.
    b.line                    -- The line of that log, from 1.
FROM internal.blocks b
LEFT JOIN internal.texts t ON t.text_id = b.text
LEFT JOIN internal.copies copy USING (run_id, turn);

CREATE VIEW internal.own_tool_calls AS
SELECT * FROM internal.tool_calls ANTI JOIN internal.copies USING (run_id, turn) WHERE NOT inherited;

-- One row per tool call that a run made itself. Its arguments and result are in `blocks`.
CREATE VIEW tool_calls AS
SELECT
    t.run_id,                 -- The run.
    t.tool_call_id,           -- The log's own id.
    t.seq,                    -- The seq of its tool_call block.
    t.result_seq,             -- The seq of its tool_result block; NULL when the log has no result.
    t.turn,                   -- The turn that made it.
    t.name AS tool,           -- The client's name for the tool.
    t.actions[1].kind AS action,      -- The kind of its first action.
    t.actions[1].path AS path,        -- The path of its first action.
    t.actions[1].command AS command,  -- The command of its first action.
    t.outcome,                -- ok, failed, denied (by a human), blocked (by settings), cancelled or unknown.
    t.feedback,               -- What a human typed into the denial, or answered to the question.
    result.tokens AS estimated_result_tokens,  -- The size of its result, in tokens.
    t.child_run_id,           -- The subagent that it started, when the log says.
    t.logged_at,              -- When it was logged, in UTC.
    t.file,                   -- The log that holds it.
    t.line                    -- The line of that log, from 1.
FROM internal.own_tool_calls t
LEFT JOIN internal.blocks result ON result.run_id = t.run_id AND result.seq = t.result_seq;

-- One row per thing that a tool call did or tried, in the same words for every client. A patch or a script gives several.
CREATE VIEW actions AS
SELECT
    t.run_id,                 -- The run.
    t.tool_call_id,           -- The tool call.
    t.seq,                    -- The tool call's place in the run's timeline.
    t.position,               -- The action's place in the tool call, from 1.
    t.turn,                   -- The turn that made it.
    t.name AS tool,           -- The client's name for the tool.
    t.a.kind AS kind,         -- read, write, shell, todo, subagent, plan, question or other.
    t.a.path AS path,         -- The file or folder, with forward slashes.
    t.a.change AS change,     -- For a write: create, edit or delete.
    t.a.command AS command,   -- For a shell action: the command line.
    t.a.cwd AS cwd,           -- For a shell action: the folder that it started in.
    added.text AS added,      -- A write's new lines, a subagent's brief, a plan, a question or the todo list.
    removed.text AS removed,  -- The lines that a write replaced.
    coalesce(t.a.outcome, t.outcome) AS outcome  -- As in `tool_calls`.
FROM (SELECT *, unnest(actions) AS a, generate_subscripts(actions, 1) AS position FROM internal.own_tool_calls) t
LEFT JOIN internal.texts added ON added.text_id = t.a.added
LEFT JOIN internal.texts removed ON removed.text_id = t.a.removed;

-- One row per change that took history out of a run's context. The blocks that it removed have until_seq = seq.
CREATE VIEW context_changes AS
SELECT
    run_id,         -- The run.
    seq,            -- Its place in the run's timeline.
    turn,           -- The first turn after it.
    kind,           -- compaction, clear, undo or rewrite.
    trigger,        -- auto or manual, when the log says.
    tokens_before,  -- The prompt of the turn before it, in tokens.
    tokens_after,   -- The prompt of the turn after it, in tokens.
    logged_at,      -- When it was logged, in UTC.
    file,           -- The log that records it.
    line            -- The line of that log, from 1.
FROM internal.changes ANTI JOIN internal.copies USING (run_id, turn)
WHERE NOT inherited;

-- One row per file or line that ingest skipped or could only partly read.
CREATE VIEW import_issues AS
SELECT
    file,     -- The file.
    line,     -- The line, from 1; NULL when the whole file is meant.
    code,     -- The kind of trouble, such as bad_json or unknown_format.
    message,  -- The cause in words.
    loss      -- Something that may have been part of a run was left out; `ingest --strict` fails on these.
FROM (
    SELECT * EXCLUDE (batch, lot) FROM internal.issues
    UNION ALL
    SELECT issue.* FROM (
        SELECT unnest(issues::STRUCT(file VARCHAR, line BIGINT, code VARCHAR, message VARCHAR, loss BOOLEAN)[]) AS issue
        FROM internal.files
    )
);
