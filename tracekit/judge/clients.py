"""Asks Claude Code or Codex, on the user's own login: with no tools, hooks or saved log, in an empty folder."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from tracekit.judge.questions import Question
from tracekit.judge.replies import Failure, Reply
from tracekit.judge.settings import ClientName, Judge
from tracekit.model import Usage
from tracekit.secrets.masking import masked_start

OTHER_JUDGES = "name an endpoint with --judge-url, or write the questions for any agent with --judge-questions FOLDER"
_MAX_DETAIL = 200  # characters of a client's error
_LOGGED_OUT = re.compile(r"not logged in|/login|\b401\b|unauthorized|invalid api key", re.IGNORECASE)


class Client:
    name: ClassVar[ClientName]
    title: ClassVar[str]
    login: ClassVar[str]
    own_models: ClassVar[re.Pattern[str]]  # those of the client's maker

    def __init__(self, judge: Judge) -> None:
        self.judge = judge

    def send(self, question: Question, model: str | None, usd_left: float) -> Reply:
        with tempfile.TemporaryDirectory(prefix="tracekit-", ignore_cleanup_errors=True) as scratch:
            instructions = Path(scratch, "instructions.md")
            instructions.write_text(question.instructions, encoding="utf-8")
            try:
                return self._ask(question.data, instructions, [f"--model={model}"] if model else [], usd_left)
            except (ValueError, LookupError, TypeError, AttributeError):
                reason = f"{self.title} gave a reply of another form than expected. Upgrade it, or {OTHER_JUDGES}"
                raise Failure(reason, may_be_billed=True, set_up=True) from None

    def _ask(self, text: str, instructions: Path, options: list[str], usd_left: float) -> Reply:
        raise NotImplementedError

    def _run(self, arguments: Sequence[str], text: str = "", env: Mapping[str, str] = {}) -> tuple[int, str, str]:
        if (program := shutil.which(self.name)) is None:
            raise Failure(f"`{self.name}` is not on PATH. Install {self.title}, {OTHER_JUDGES}", set_up=True)
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with tempfile.TemporaryDirectory(prefix="tracekit-", ignore_cleanup_errors=True) as empty:
            try:
                child = subprocess.Popen(
                    [os.path.abspath(program), *arguments],
                    cwd=empty,
                    env={**os.environ, "PWD": empty, **env},
                    start_new_session=True,  # a launcher's own child must end with it
                    **pipes,
                )
            except OSError as error:
                raise Failure(f"{program} cannot be run: {error.strerror}", set_up=True) from None
            with child:
                try:
                    out, err = child.communicate(text.encode(), self.judge.seconds)
                except BaseException as error:
                    with suppress(OSError):
                        child.kill() if os.name == "nt" else os.killpg(child.pid, signal.SIGKILL)
                    if not isinstance(error, subprocess.TimeoutExpired):
                        raise
                    reason = f"no answer from {self.title} within {self.judge.seconds:g} s (--judge-timeout)"
                    raise Failure(reason, may_be_billed=True) from None
        return child.returncode, out.decode(errors="replace"), err.decode(errors="replace")

    def _failure(self, said: str, *, has_started: bool) -> Failure:
        """A client tries again by itself, so what it gives up on is not tried once more."""
        if _LOGGED_OUT.search(said):
            return Failure(f"{self.title} is not logged in. Run `{self.login}`, {OTHER_JUDGES}", set_up=True)
        detail = " ".join(masked_start(said.strip(), _MAX_DETAIL).split()).rstrip(".")
        advice = "To try another model, pass --judge-model" if has_started else "An older version may need an upgrade"
        return Failure(f'{self.title} failed with "{detail}". {advice}', may_be_billed=has_started, set_up=True)


class Claude(Client):
    name, title, login, own_models = "claude", "Claude Code", "claude auth login", re.compile(r"claude")
    _BARE = (
        *("--print", "--output-format=json", "--no-session-persistence"),
        *("--safe-mode", "--tools=", "--strict-mcp-config", "--disable-slash-commands"),
    )

    def _ask(self, text: str, instructions: Path, options: list[str], usd_left: float) -> Reply:
        env = {
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in the log's text would send that file
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(self.judge.answer_limit),
        }
        options = [*options, f"--system-prompt-file={instructions}", f"--max-budget-usd={usd_left:.6f}"]
        code, out, err = self._run([*self._BARE, *options], text, env)
        if code and not out.lstrip().startswith(("{", "[")):
            raise self._failure(err or out, has_started=False)
        result = json.loads(out)
        result = result[-1] if isinstance(result, list) else result  # the setting `verbose` lists every message
        if result["is_error"]:
            raise self._failure(str(result.get("result") or result["subtype"]), has_started=True)
        counts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        fresh, read, written, output = (int(result["usage"][name]) for name in counts)
        long_lived = int((result["usage"].get("cache_creation") or {}).get("ephemeral_1h_input_tokens", 0))
        usage = Usage(fresh, read, written, output, long_lived)
        return Reply(str(result["result"]), usage, result.get("stop_reason") == "max_tokens")


class Codex(Client):
    name, title, login, own_models = "codex", "Codex", "codex login", re.compile(r"gpt-(?!oss)|codex|^o[0-9]")
    _BARE = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules", "--sandbox=read-only")
    _SETTINGS = (
        *('approval_policy="never"', 'web_search="disabled"', "notify=[]", "project_doc_max_bytes=0"),
        *("agents.enabled=false", "skills.include_instructions=false", "tools.update_plan.enabled=false"),
        *("tools.experimental_request_user_input.enabled=false", "include_environment_context=false"),
        "include_permissions_instructions=false",
    )
    _FEATURES = (
        *("hooks", "plugins", "apps", "memories", "goals", "multi_agent", "multi_agent_v2", "tool_suggest"),
        *("shell_tool", "unified_exec", "shell_snapshot", "code_mode", "code_mode_only", "code_mode_host"),
        *("browser_use", "computer_use", "image_generation", "view_image", "sleep_tool"),
        *("daemon_auto_start", "unbounded_connection_retries"),
    )
    # Codex has no switch for the tools that its catalogue gives to a model.
    _NO_TOOLS: ClassVar[dict[str, Any]] = {
        "tool_mode": None,
        "apply_patch_tool_type": None,
        "multi_agent_version": None,
        "experimental_supported_tools": [],
    }

    def _printed(self, *arguments: str) -> str:
        code, out, err = self._run(arguments)
        if code:
            raise self._failure(err[-_MAX_DETAIL:], has_started=False)
        return out

    @cached_property
    def _settings(self) -> list[str]:
        """It refuses a feature that it does not know, and an MCP server goes off only by name."""
        known = {line.partition(" ")[0] for line in self._printed("features", "list").splitlines()}
        off = [f"features.{name}=false" for name in self._FEATURES if name in known]
        servers = json.loads(self._printed(*(f"--config={setting}" for setting in off), "mcp", "list", "--json"))
        stopped = ",".join(f"{_toml(server['name'])}={{enabled=false}}" for server in servers)
        return [*self._SETTINGS, *off, f"mcp_servers={{{stopped}}}"]

    @cached_property
    def _catalogue(self) -> str:
        models = json.loads(self._printed("debug", "models"))["models"]
        return json.dumps({"models": [model | self._NO_TOOLS for model in models]})

    def _ask(self, text: str, instructions: Path, options: list[str], usd_left: float) -> Reply:
        catalogue = instructions.with_name("models.json")
        catalogue.write_text(self._catalogue)
        # A $name in the log's text would bring in the user's skill of that name.
        names = list(dict.fromkeys(re.findall(r"\$([A-Za-z][\w:-]{0,63})", text, re.ASCII)))[:200]
        skills = ",".join(f"{{name={_toml(name)},enabled=false}}" for name in names)
        own = (f"model_instructions_file={_toml(instructions)}", f"model_catalog_json={_toml(catalogue)}")
        settings = (f"--config={setting}" for setting in (*self._settings, *own, f"skills.config=[{skills}]"))
        code, out, err = self._run([*self._BARE, *settings, *options, "-"], text)
        events = [json.loads(line) for line in out.split("\n") if line.startswith("{")]
        last = {event.get("item", event)["type"]: event for event in events}
        if code or "turn.completed" not in last:
            said = last["turn.failed"]["error"]["message"] if "turn.failed" in last else err[-_MAX_DETAIL:]
            raise self._failure(said, has_started=bool(events))
        usage = last["turn.completed"]["usage"]
        read, written = int(usage.get("cached_input_tokens", 0)), int(usage.get("cache_write_input_tokens", 0))
        counted = Usage(int(usage["input_tokens"]) - read - written, read, written, int(usage["output_tokens"]))
        return Reply(str(last["agent_message"]["item"]["text"]) if "agent_message" in last else "", counted, False)


def _toml(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)


CLIENTS: dict[str, type[Client]] = {"claude_code": Claude, "codex": Codex}  # by the `client` of their runs
