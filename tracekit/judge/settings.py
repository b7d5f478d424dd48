"""Which model judges, and within what limits.

No message here repeats the URL or the variable's name: a key that was pasted in the wrong place would be printed.
"""

import math
import os
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from tracekit.errors import TracekitError
from tracekit.workspace import StrPath

Protocol = Literal["openai", "anthropic"]
ClientName = Literal["claude", "codex"]

DEFAULT_MAX_USD = 1.0
DEFAULT_MAX_TOKENS = 200_000  # for a model with no known price
DEFAULT_ANSWER_TOKENS, DEFAULT_TIMEOUT = 8000, 300
MIN_REQUEST_TOKENS = 2500
# What each SDK adds to the base URL. Providers' docs often show a URL with some of it in place.
_ADDED_PATHS = {"openai": ("/chat/completions",), "anthropic": ("/v1/messages", "/v1")}


@dataclass(frozen=True)
class Judge:
    """Who answers: the endpoint at `url`, an agent through files, or else the client that made the run.

    It never holds a key.
    """

    url: str | None = field(default=None, repr=False)  # OpenAI-compatible or Anthropic-compatible
    model: str | None = None  # for a client, None is the run's own; for files, it only names the judge
    protocol: Protocol = "openai"
    key_env: str | None = field(default=None, repr=False)  # the variable that holds the key; None sends no key
    max_usd: float | None = None  # for one job; None is DEFAULT_MAX_USD
    max_tokens: int | None = None  # for one job, sent and received; None is DEFAULT_MAX_TOKENS for unpriced models
    request_tokens: int = 12_000  # the size of one question, as bytes / 4
    answer_tokens: int | None = None  # the most for one answer, reasoning included; None is the job's default
    timeout: float | None = None  # seconds for one request; None is the job's default
    dry_run: bool = False  # only plan the questions
    again: bool = False  # also ask about what has a verdict
    actions: bool = False  # also read every tool call
    client: ClientName | None = None  # ask this one, whichever made the run
    questions: StrPath | None = None  # a folder to write the open questions to
    answers: StrPath | None = None  # a file of answers, or a folder of them

    def __post_init__(self) -> None:
        if sum(map(bool, (self.url is not None, self.client, self.uses_files))) > 1:
            raise TracekitError("Choose one judge: --judge-url, --judge-client, or files of questions and answers.")
        if self.url is not None:
            _check_url(self.url.strip())
            if not (self.model or "").strip():
                raise TracekitError("--judge-url needs --judge-model: the model's name, as its endpoint knows it.")
        elif self.key_env is not None or self.protocol != "openai":
            raise TracekitError("--judge-key-env and --judge-protocol go with --judge-url.")
        if self.client not in (None, "claude", "codex"):
            raise TracekitError("The judge's client is claude or codex.")
        if self.uses_files and (self.dry_run or self.max_usd is not None or self.max_tokens is not None):
            raise TracekitError("With files nothing is sent or spent, so leave out --dry-run and the caps.")
        if self.protocol not in _ADDED_PATHS:
            raise TracekitError("The judge's protocol is openai or anthropic.")
        limits = {
            "spending cap": (self.max_usd, 0),
            "token cap": (self.max_tokens, 0),
            "request size": (self.request_tokens, MIN_REQUEST_TOKENS),
            "answer size": (self.answer_tokens, 1),
            "timeout": (self.timeout, 0.01),
        }
        for name, (value, least) in limits.items():
            if value is not None and not (math.isfinite(value) and value >= least):
                raise TracekitError(f"The judge's {name} must be a number, {least:,} or more.")

    @property
    def answer_limit(self) -> int:
        return self.answer_tokens or DEFAULT_ANSWER_TOKENS

    @property
    def seconds(self) -> float:
        return self.timeout or DEFAULT_TIMEOUT

    @property
    def uses_files(self) -> bool:
        return self.questions is not None or self.answers is not None

    @property
    def base_url(self) -> str:
        url = (self.url or "").strip().rstrip("/")
        for path in _ADDED_PATHS[self.protocol]:
            url = url.removesuffix(path)
        return url

    def key(self) -> str | None:
        """A dry run needs no key. It reads one that is set only to keep it out of what it shows."""
        if self.key_env is None:
            return None
        key = os.environ.get(self.key_env, "").strip()
        if self.dry_run:
            return key or None
        if not key:
            raise TracekitError(
                "The variable that --judge-key-env names is unset or empty. Export the key, and give the variable's "
                "name without a $, as in: --judge-key-env OPENAI_API_KEY"
            )
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise TracekitError("The judge's key has a space or a character that is not plain ASCII. Export it again.")
        return key


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not url.isprintable() or " " in url:
        raise TracekitError("The judge's URL must be a whole base URL, such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise TracekitError("The judge's URL takes no login, query or fragment. Name a key with --judge-key-env.")
