"""Tells what a human typed from what Claude Code and Codex put in the user role around it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tracekit.model import BlockKind
from tracekit.support.resources import shipped_toml


class Piece(NamedTuple):
    kind: BlockKind
    text: str
    name: str | None = None


HOOK_CONTEXT = "hook_context"  # the name of an injected block that a client's hook added
_WORDS = shipped_toml(Path(__file__).with_suffix(".toml"))
_TAGS: dict[str, BlockKind] = {tag: kind for kind, tags in _WORDS["tags"].items() for tag in tags}
# The clients start a wrapper on its own line or right after another, so a tag inside a sentence is the human's.
_OPENING = re.compile(rf"(?:^[ \t]*|(?<=>))<({'|'.join(_TAGS)})(?: [^>\n]{{0,1000}})?>", re.MULTILINE)
_WHOLE_TEXTS: list[tuple[BlockKind, str | None, str]] = [
    (kind, name or None, "|".join(patterns))
    for kind, names in _WORDS["openings"].items()
    for name, patterns in names.items()
]
_WHOLE_TEXT = re.compile("|".join(f"({pattern})" for _, _, pattern in _WHOLE_TEXTS))
# Codex's apps put what they attach first, in elements or under headings that end in a colon, and the typed part last.
_REQUEST = re.compile(r"^## My request( for Codex)?:", re.MULTILINE)
_ATTACHED = re.compile(r"\s*(?:<|# [^\n]*:\r?\n|## My request)")
_RULE_FILE = re.compile(r"Contents of (\S[^\n]{0,300}?\.md)\b")
_TODO = re.compile(r"todo list|TodoWrite tool|task tools haven't been used", re.IGNORECASE)
# Arguments of these commands set the client up; they are not said to the model.
_SETTINGS = re.compile(r"<command-name>/?(?:model|rename|effort|config|resume|add-dir|mcp|plugin|export|login)<")


def split_user_text(text: str) -> Iterator[Piece]:
    """The pieces of one user-role text. Those that no client wrote are of kind `prompt`."""
    if (start := _WHOLE_TEXT.match(text)) and start.lastindex:
        kind, name, _ = _WHOLE_TEXTS[start.lastindex - 1]
        yield Piece(kind, text, name)
        return
    request = _REQUEST.search(text) if "## My request" in text else None
    if request and (_ATTACHED.match(text) or (request[1] and text.lstrip().startswith("# "))):
        yield Piece("injected", text[: request.end()], "ide")
        text = text[request.end() :]
    position, unclosed = 0, set()
    for opening in _OPENING.finditer(text) if "<" in text else ():
        tag = opening[1]
        if opening.start() < position or tag in unclosed:
            continue
        end = text.find(f"</{tag}>", opening.end())
        if end < 0:
            unclosed.add(tag)
            continue
        if typed := text[position : opening.start()].strip():
            yield Piece("prompt", typed)
        position = end + len(tag) + 3
        whole = text[opening.start() : position]
        if tag == "task-notification":  # the client's own advice follows the closing tag
            yield Piece("tool_result", text[opening.start() :], tag)
            return
        if tag == "system-reminder":
            yield reminder(whole)
        elif tag != "command-args":
            yield Piece(_TAGS[tag], whole, tag)
        elif typed := text[opening.end() : end].strip():
            yield Piece("injected", whole, tag) if _SETTINGS.search(text) else Piece("prompt", typed)
    if typed := text[position:].strip():
        yield Piece("prompt", typed)


def reminder(text: str) -> Piece:
    """What a system reminder carries."""
    start = text[:600]
    if "<task-notification>" in start:
        return Piece("tool_result", text, "task-notification")
    if "# claudeMd" in start or "Codebase and user instructions" in start or _RULE_FILE.search(start[:400]):
        path = _RULE_FILE.search(text)
        return Piece("rule_file", text, path[1] if path else "CLAUDE.md")
    if _TODO.search(start[:200]):
        return Piece("todo", text, "reminder")
    return Piece("injected", text, "system-reminder")
