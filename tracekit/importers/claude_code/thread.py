"""The rows of one Claude Code session or subagent, as a timeline."""

from array import array

from tracekit.importers.builder import CLEARED, TraceBuilder
from tracekit.importers.claude_code.attachments import attachment_pieces
from tracekit.importers.claude_code.calls import Calls
from tracekit.importers.content import MEDIA, flatten, media_stub
from tracekit.importers.fields import Record, fingerprint, moment, path_of, string, to_json
from tracekit.importers.tools import Toolbox, outcome_of
from tracekit.importers.user_text import Piece, split_user_text
from tracekit.model import Block, BlockKind, Call, ToolCall, Usage

NO_PROMPTS = ("bypassPermissions", "dontAsk")


class Thread:
    def __init__(self, out: TraceBuilder, session: str) -> None:
        self.out = out
        self.session = session
        self.spoke = False
        self.has_own_rows = False
        self.spawns: dict[str, ToolCall] = {}  # by agent id
        self.briefs: dict[int, ToolCall] = {}  # by the hash of the brief
        self.calls = Calls(out, session)
        self.summary_calls: list[Call] = []  # one before each compaction; the sidecar may give its usage
        self._toolbox = Toolbox()
        self._cwd: object = None
        self._rows: dict[int, int] = {}  # each row's number, by the hash of its uuid; a long log has millions
        self._row_ends = array("q", [0])  # row N added the seqs after entry N, up to entry N + 1
        self._prompts: dict[str, int] = {}  # where the latest prompt began, by its parent's uuid
        self._has_shapes = False
        self._awaits_summary = False

    @property
    def last_turn(self) -> Call | None:
        return self.calls.last_turn

    def set_mode(self, mode: object) -> None:
        if mode is not None:
            self.out.may_ask = mode not in NO_PROMPTS

    def take(self, file: str, line: int, row: Record) -> None:
        uuid, out, kind = row.get("uuid"), self.out, row["type"]
        key = None if uuid is None else fingerprint(uuid)
        repeated = key in self._rows
        if repeated and kind != "assistant":
            return
        out.at(file, line, moment(row.get("timestamp")))
        if row.get("cwd", self._cwd) != self._cwd:
            self._locate(row)
        if kind == "assistant":
            self._assistant(row, repeated=repeated)
        elif kind == "user":
            self._user(row)
        elif kind == "attachment":
            self._attachment(row)
        elif kind == "system":
            self._system(row)
        else:
            self._has_shapes = True
            self._pin(row["shape"].get("system"), row["shape"].get("tools"))
        if key is not None and not repeated:
            self._rows[key] = len(self._row_ends) - 1
        self._row_ends.append(out.seq)

    def _locate(self, row: Record) -> None:
        run = self.out.run
        self._cwd = row["cwd"]
        self._toolbox.cwd = path_of(self._cwd)
        if run.cwd is None:
            run.cwd, run.git_branch = self._toolbox.cwd, string(row.get("gitBranch"))
            run.client_version = string(row.get("version"))

    def _assistant(self, row: Record, *, repeated: bool) -> None:
        message, out = row["message"], self.out
        if message.get("model") == "<synthetic>":
            if row.get("isApiErrorMessage") and not repeated:
                self._failure(row, flatten(message.get("content"))[0])
            return
        if self.calls.take(row, repeated=repeated):
            self._awaits_summary = False
        content = () if repeated else message.get("content") or ()
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            kind = part.get("type")
            if kind == "text":
                out.block("reply", part["text"])
            elif kind == "tool_use":
                self._tool_use(part)
            elif kind in ("thinking", "redacted_thinking"):
                text = part.get("thinking") or ""
                out.block("reasoning", text, hidden=0 if text else len(part.get("signature") or part.get("data") or ""))
            else:
                out.block("reply", to_json(part), string(kind))

    def _failure(self, row: Record, error: str) -> None:
        self.out.failure(f"failed:{row.get('uuid')}", self.last_turn.model if self.last_turn else None, error)

    def _tool_use(self, part: Record) -> None:
        name, arguments = str(part["name"]), part.get("input")
        actions = self._toolbox.actions(name, arguments)
        brief = actions[0].added if actions[0].kind == "subagent" else None
        call = self.out.tool_call(str(part["id"]), name, to_json(arguments), actions)
        if brief:
            self.briefs[fingerprint(brief)] = call

    def _user(self, row: Record) -> None:
        content = row["message"]["content"]
        self.set_mode(row.get("permissionMode"))
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            kind = part.get("type")
            self.calls.input(is_result=kind == "tool_result")
            if kind == "tool_result":
                self._tool_result(row, part)
            elif kind == "text":
                self._user_text(row, part["text"])
            elif kind in MEDIA:
                self.out.block("injected", media_stub(part), kind, source="conversation", images=1)

    def _tool_result(self, row: Record, part: Record) -> None:
        text, images = flatten(part.get("content"))
        outcome, feedback = outcome_of(text, bool(part.get("is_error")))
        decided = row.get("permissionDecision") or {}
        if (outcome == "denied" and decided.get("source") == "config") or (
            outcome == "failed" and row.get("toolDenialKind")
        ):
            outcome = "blocked"
        tool_call_id = str(part["tool_use_id"])
        self.out.tool_result(tool_call_id, text, outcome, feedback, images)
        if decided and _is_approved_at_hook(decided):
            self.out.block("injected", "", "hook_approval", tool_call_id=tool_call_id)
        self._toolbox.saw_result(text)
        result, call = row.get("toolUseResult"), self.out.tool_calls.get(tool_call_id)
        if call and isinstance(result, dict) and (agent := string(result.get("agentId"))):
            self.spawns.setdefault(agent, call)

    def _user_text(self, row: Record, text: str) -> None:
        pieces = [Piece("summary", text)] if row.get("isCompactSummary") else split_user_text(text)
        machine = (row.get("origin") or {}).get("kind", "human") != "human" or row.get("promptSource") == "system"
        for piece in pieces:
            if piece.kind == "summary":
                if not self._awaits_summary:  # 1.0 writes no boundary
                    self._compact({})
                self._awaits_summary = False
            elif piece.kind == "prompt":
                if row.get("isMeta"):
                    piece = Piece("task", piece.text, "command")
                elif machine or self.out.run.relation == "subagent":
                    piece = Piece("task", piece.text)
                else:
                    self._rewind(row)
                self.spoke = True
            block = self.out.block(*piece)
            if piece.kind == "summary" and self.summary_calls:
                self._estimate_summary(self.summary_calls[-1], block)

    def _rewind(self, row: Record) -> None:
        """A second prompt under one parent is the only branch that discards history."""
        parent = row.get("parentUuid")
        if parent is None:
            return
        start = self._prompts.get(parent)
        if start is not None and self.last_turn is not None and self.last_turn.seq > start:
            self.out.change("undo", lambda block: block.seq > start and not block.pinned, "manual")
        self._prompts[parent] = self.out.seq

    def _attachment(self, row: Record) -> None:
        attachment = row["attachment"]
        if attachment.get("type") == "prompt_snapshot" and not self._has_shapes:
            tools = [tool.get("schema", tool) for tool in attachment.get("tools") or ()]
            self._pin(attachment.get("systemPrompt"), tools)
        if attachment.get("type") == "queued_command":
            self.calls.input(is_result=False)
        for piece in attachment_pieces(row):
            typed_to_subagent = piece.kind == "prompt" and self.out.run.relation == "subagent"
            self.out.block("task" if typed_to_subagent else piece.kind, piece.text, piece.name)

    def _pin(self, system: object, tools: list[Record] | None) -> None:
        texts: dict[BlockKind, str] = {"tools": to_json(tools) if tools else "", "system": flatten(system)[0]}
        for kind, text in texts.items():
            if text:
                self.out.pin(kind, text)

    def _system(self, row: Record) -> None:
        subtype = row.get("subtype")
        if subtype == "compact_boundary":
            self._compact(row.get("compactMetadata") or {})
            self._awaits_summary = True
        elif subtype == "microcompact_boundary":
            metadata = row.get("microcompactMetadata") or {}
            ids = set(metadata.get("compactedToolIds") or ())
            gone = [b for b in self.out.live.values() if b.kind == "tool_result" and b.tool_call_id in ids]
            self.out.point_to([(block, CLEARED) for block in gone], string(metadata.get("trigger")))
        elif subtype == "api_error":
            error = row.get("error")
            status = error.get("status") if isinstance(error, dict) else None
            self._failure(row, f"HTTP {status}" if status else "API error")

    def _compact(self, metadata: Record) -> None:
        if self.last_turn is not None:
            call = self.out.call(f"{self.last_turn.call_id}:summary", self.last_turn.model, None, "compaction")
            call.conversation = self.session
            self.summary_calls.append(call)
        preserved = (metadata.get("preservedMessages") or {}).get("uuids") or ()
        spans = [
            self._row_ends[row : row + 2] for row in map(self._rows.get, map(fingerprint, preserved)) if row is not None
        ]
        self.out.change(
            "compaction",
            lambda block: not block.pinned and not any(start < block.seq <= end for start, end in spans),
            string(metadata.get("trigger")),
        )

    def _estimate_summary(self, call: Call, summary: Block) -> None:
        """The unlogged summary call resends the cached context of the turn before it."""
        last = self.last_turn.usage if self.last_turn else None
        if last is not None and call.estimate is None:
            call.estimate = Usage(input=last.output, cache_read=last.prompt, output=summary.tokens)


def _is_approved_at_hook(decided: Record) -> bool:
    """A hook had the client ask, and the human said yes."""
    is_hooks = decided.get("reasonCode") == "hook:PreToolUse" and decided.get("decision") == "accept"
    return is_hooks and str(decided.get("source")).startswith("user")
