"""Sends one request through an official SDK."""

import re
import time
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from typing import Any

import msgspec

from tracekit.errors import TracekitError
from tracekit.judge.questions import Question
from tracekit.judge.replies import Failure, Reply
from tracekit.judge.settings import Judge
from tracekit.model import Usage
from tracekit.secrets.masking import MASK, mask

_MAX_BODY = 4 << 20
_MAX_DETAIL = 200  # characters of an error's body that are shown
_KEY_FRAGMENT = 6  # an endpoint may echo a part of the key
_SET_UP = {
    401: "refused the key. Check --judge-key-env",
    402: "wants payment. Check the account's balance",
    403: "refused access. Check --judge-key-env and --judge-model",
    404: "does not know this path or model. Check --judge-model, --judge-protocol and --judge-url, which for the "
    "openai protocol usually ends in /v1",
    405: "takes no request at this path. Check --judge-url and --judge-protocol",
}
_SDK_HEADERS = ("anthropic-version", "x-stainless-raw-response")  # an SDK reads the second back
_BUSY = (429, 503, 529)  # turned away before any work was done


class Endpoint:
    def __init__(self, judge: Judge, key: str | None) -> None:
        self.judge, self._key = judge, key
        try:
            self._sdk: Any = import_module(judge.protocol)
            self._http: Any = import_module("httpx2")
        except ImportError as error:
            raise TracekitError(
                f"The judge needs the {judge.protocol} package. Install the extra from tracekit's source folder with "
                "`uv tool install '.[judge]'`, `pipx install --force '.[judge]'` or `pip install '.[judge]'`."
            ) from error
        try:
            self._client = self._new_client()
        except self._http.InvalidURL:
            raise TracekitError(
                "The judge's URL has a character that no URL may have. Type it in plain ASCII."
            ) from None
        except (ImportError, ValueError, OSError):  # their messages may quote a proxy's login
            raise TracekitError(
                "The judge cannot use the settings in HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE. "
                "A proxy's URL starts with http://, or with socks5:// after `pip install socksio`."
            ) from None
        self._limit_name = "max_tokens"
        self._plain = judge.protocol == "anthropic"  # the request has no optional parameter

    def _new_client(self) -> Any:
        judge = self.judge
        http = self._sdk.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=judge.base_url.lower().startswith("https:"),  # a proxy could read a plain HTTP request
            event_hooks={"request": [self._set_headers]},
        )
        client = self._sdk.OpenAI if judge.protocol == "openai" else partial(self._sdk.Anthropic, open_telemetry=False)
        # With a stand-in for the key, the SDK neither looks for another nor has the real one to log.
        return client(api_key="unused", base_url=judge.base_url, http_client=http, max_retries=0, timeout=judge.seconds)

    def close(self) -> None:
        self._client.close()

    def _set_headers(self, request: Any) -> None:
        """The SDKs add organisations, projects and whole headers from the environment. None of that may go out."""
        needed = {name: request.headers[name] for name in _SDK_HEADERS if name in request.headers}
        request.headers.clear()
        request.headers.update(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": "tracekit",
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
                **needed,
            }
        )
        # As in Claude Code, a gateway's ANTHROPIC_AUTH_TOKEN is a bearer token.
        if self._key and self.judge.protocol == "anthropic" and not str(self.judge.key_env).upper().endswith("TOKEN"):
            request.headers["x-api-key"] = self._key
        elif self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def send(self, question: Question) -> Reply:
        """Servers differ in the parameters that they take, so a refused request is sent again in a simpler form."""
        plain = self._plain
        while True:
            try:
                body = self._post(question, plain)
            except self._sdk.APIStatusError as error:
                is_refused = error.status_code in (400, 422) and self.judge.protocol == "openai"
                if is_refused and self._limit_name == "max_tokens" and "max_completion_tokens" in error.message:
                    self._limit_name = "max_completion_tokens"
                elif is_refused and not plain:
                    plain = True
                else:
                    raise self._status_failure(error) from None
            except (self._sdk.APIConnectionError, self._http.HTTPError) as error:  # the second, while a body is read
                raise self._transport_failure(error) from None
            else:
                self._plain = plain
                return _read_reply(body, self.judge.protocol)

    def _post(self, question: Question, plain: bool) -> bytes:
        deadline = time.monotonic() + self.judge.seconds
        body = bytearray()
        with self._open(question, plain) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:  # a server that trickles would never trip the SDK's timeout
                    raise self._timed_out()
                if len(body) > _MAX_BODY:
                    raise Failure("the reply is larger than 4 MiB", may_be_billed=True)
        return bytes(body)

    def _open(self, question: Question, plain: bool) -> AbstractContextManager[Any]:
        messages = [{"role": "user", "content": question.data}]
        options: dict[str, Any] = {"model": self.judge.model, self._limit_name: self.judge.answer_limit}
        if self.judge.protocol == "anthropic":
            resource = self._client.messages
            options["system"] = question.instructions
        else:
            resource = self._client.chat.completions
            messages.insert(0, {"role": "system", "content": question.instructions})
        # A header from the environment that cannot be encoded would fail before `_set_headers` could drop it.
        garbled = (name for name, value in self._client.default_headers.items() if not f"{name}{value}".isascii())
        options["extra_headers"] = dict.fromkeys(garbled, self._sdk.omit)
        if not plain and question.schema:
            answer = {"name": "answer", "schema": question.schema}
            options |= {"temperature": 0, "response_format": {"type": "json_schema", "json_schema": answer}}
        opened: AbstractContextManager[Any] = resource.with_streaming_response.create(messages=messages, **options)
        return opened

    def _status_failure(self, error: Any) -> Failure:
        status = error.status_code
        if 300 <= status < 400:
            return Failure(f"the endpoint redirects (HTTP {status}). Give the final URL as --judge-url", set_up=True)
        if status in _SET_UP:
            return Failure(f"the endpoint (HTTP {status}) {_SET_UP[status]}", set_up=True)
        wait = error.response.headers.get("retry-after", "")
        return Failure(
            f"{'rate limited' if status == 429 else 'the endpoint failed'} (HTTP {status}){self._detail(error.body)}",
            may_be_billed=status >= 500 and status not in _BUSY,
            passing=status >= 500 or status in (408, 429),
            wait=float(wait) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", wait) else None,
        )

    def _detail(self, body: Any) -> str:
        """The error's own message, without any word that has a piece of the key in it."""
        while isinstance(body, dict):
            body = body.get("error") or body.get("message") or body.get("detail")
        if not isinstance(body, str) or not body.strip():
            return ""
        key = self._key or ""
        pieces = {key[start : start + _KEY_FRAGMENT] for start in range(max(1, len(key) - _KEY_FRAGMENT + 1))} - {""}
        words = mask(body[:10_000].encode(errors="replace").decode()).split()
        safe = (MASK if "***" in word or any(piece in word for piece in pieces) else word for word in words)
        return ": " + " ".join(safe)[:_MAX_DETAIL].rstrip(".")

    def _transport_failure(self, error: Exception) -> Failure:
        cause = error if isinstance(error, self._http.HTTPError) else error.__cause__
        if isinstance(cause, (self._http.ConnectError, self._http.ConnectTimeout, self._http.ProxyError)):
            return Failure("no connection to the endpoint. Check --judge-url, and that the server is up", set_up=True)
        if isinstance(cause, self._http.TimeoutException):
            return self._timed_out()
        return Failure(f"the exchange broke off ({type(cause).__name__})", may_be_billed=True, passing=True)

    def _timed_out(self) -> Failure:
        return Failure(f"no answer within {self.judge.seconds:g} s (--judge-timeout)", may_be_billed=True)


def _read_reply(body: bytes, protocol: str) -> Reply:
    try:
        reply = msgspec.json.decode(body)
        if protocol == "openai":
            content, stop = reply["choices"][0]["message"].get("content"), reply["choices"][0].get("finish_reason")
        else:
            content, stop = reply["content"], reply.get("stop_reason")
        parts = [content] if isinstance(content, str) else [p["text"] for p in content or () if p["type"] == "text"]
        return Reply("".join(parts), _read_usage(reply.get("usage")), stop in ("length", "max_tokens"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        reason = f"the reply is not in the {protocol} protocol. Check --judge-url and --judge-protocol"
        raise Failure(reason, may_be_billed=True) from None


def _read_usage(usage: Any) -> Usage | None:
    """None when the endpoint counts nothing. OpenAI's cached tokens stay in the input, which errs on the high side."""

    def count(*names: str) -> int:
        values = [usage.get(name) for name in names] if isinstance(usage, dict) else []
        return next((value for value in values if type(value) is int and value > 0), 0)

    sent = count("prompt_tokens", "input_tokens")
    # Some servers leave reasoning out of the completion and count it only in the total.
    received = max(count("completion_tokens", "output_tokens"), count("total_tokens") - sent)
    cached = (count("cache_read_input_tokens"), count("cache_creation_input_tokens"))
    read, written = (0, 0) if count("prompt_tokens") else cached
    return Usage(sent, read, written, received) if sent + read + written else None
