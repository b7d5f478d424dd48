"""Builds an outline, line by line."""

import re
from collections.abc import Sequence
from functools import lru_cache

from tracekit.outline.parts import Kind, Part

_MAX_DEPTH = 12  # of lists; deeper items are neighbours
_WRAPPED_FROM = 60  # bytes; a shorter line ended because its writer ended it
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "powershell", "text", "txt", "plaintext")

_TICKS = {"✅": True, "✓": True, "✔": True, "❌": False, "🚫": False, "⛔": False, "✗": False}

_QUOTE = re.compile(r"\s*(?:> ?)+")
_FENCE = re.compile(r"(`{3,}|~{3,})\s*([\w+-]*)[^`]*$")
_HEADING = re.compile(r"(#{1,6})\s+")
_BULLET = re.compile(r"(?:[-*+•]\s+|\d{1,2}(?:[.)]\s+|[、，]))(?:\[[ xX]\]\s+)?|(?=[❌✅🚫⛔])")
_NO_WORDS = re.compile(r"(?:[-=*_|:\s]*|</?[a-zA-Z][^<>]*>)$")
_CELL = re.compile(r"(?:`[^`]*`|\\\||[^|])+")
_COMMENT = re.compile(r"(?:^|\s)(?:#+|//|←|<-|—)\s")
_BRANCHES = re.compile(r"[│├└─|`+\s-]*[├└─][─\s]*")
_EMPHASIS = re.compile(
    r"(?![ A-Za-z])(?:(`[^`]*`)|(?<![/*])\*\*(?=[^/\s*])|(?<=[^/\s*])\*\*(?![/*])"
    r"|(?<![\w*/.])[*_]([A-Za-z][A-Za-z' ]{0,40})[*_](?![\w*/.])"
    r"|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]|\\(?=[*_]))"
)
_ENDED = re.compile(r"[.!?:;。！？：；]\W{0,3}$")
_DANGLING = re.compile(
    r"(?:[,+]|\b(?:the|a|an|any|to|of|in|or|and|not|never|don'?t|under|before|without|except))$", re.I
)
_OPENS = re.compile(r"[A-Z]|(?:don'?t|do not|never|no|please|always|only)\b|不|别|禁止|请")


def outline(lines: Sequence[str]) -> list[Part]:
    """Every part, in the order of the text. A fence counts only if it may hold commands or a tree of files."""
    scanner = _Scanner()
    for index, line in enumerate(lines):
        scanner.read(index, line.expandtabs(4).rstrip())
    for part in scanner.parts:
        part.is_ticked = _TICKS.get(part.text.lstrip("* ")[:1])
        part.text = _bare(part.text)
    return scanner.parts


@lru_cache(maxsize=4096)
def _bare(text: str) -> str:
    return " ".join(_EMPHASIS.sub(lambda found: found[1] or found[2] or "", text).replace("’", "'").split())


class _Scanner:
    def __init__(self) -> None:
        self.parts: list[Part] = []
        self._headings: list[tuple[int, Part]] = []  # the open ones, with their levels
        self._items: list[tuple[int, Part]] = []  # the open ones, with their indents
        self._paragraph: Part | None = None  # the last one outside any list
        self._line = ""  # the one before, if the next may continue it
        self._header: list[str] | None = None
        self._in_remark = False  # <!-- … -->
        self._fence, self._is_shell = "", False
        self._fence_lead: Part | None = None
        self._comment: Part | None = None  # in a fence, the comment above this stretch of lines
        self._folders: list[tuple[int, str]] = []

    def read(self, index: int, line: str) -> None:
        line = line[quote.end() :] if (quote := _QUOTE.match(line)) else line
        text, previous, self._line = line.lstrip(), self._line, ""
        indent = len(line) - len(text)
        self._header = self._header if text.startswith("|") else None
        if self._fence:
            self._fenced(index, line)
        elif self._in_remark or text.startswith("<!--"):
            self._in_remark = "-->" not in text
        elif fence := _FENCE.match(text):
            self._open_fence(fence[1], fence[2], indent)
        elif _NO_WORDS.match(text):
            pass
        elif heading := _HEADING.match(line):
            self._headings = [entry for entry in self._headings if entry[0] < len(heading[1])]
            self._items, self._paragraph = [], None
            self._headings.append((len(heading[1]), self._add("heading", line[heading.end() :], index, self._lead())))
        elif text.startswith("|"):
            self._row(index, text)
        elif bullet := _BULLET.match(text):
            self._items = [entry for entry in self._items if entry[0] < indent][:_MAX_DEPTH]
            self._items.append((indent, self._add("item", text[bullet.end() :], index, self._lead())))
            self._line = line
        else:
            self._prose(index, line, previous)

    def _add(self, kind: Kind, text: str, index: int, parent: Part | None) -> Part:
        self.parts.append(part := Part(kind, text, index, index, parent))
        if parent:
            parent.children.append(part)
        return part

    def _lead(self) -> Part | None:
        """A paragraph introduces a list when it ends with a colon, or is a title in bold."""
        if self._items:
            return self._items[-1][1]
        text = self._paragraph.text if self._paragraph else ""
        if text.rstrip("*").endswith((":", "：")) or (text.endswith("**") and "**" not in text[4:-2]):
            return self._paragraph
        return self._headings[-1][1] if self._headings else None

    def _prose(self, index: int, line: str, previous: str) -> None:
        text, self._line = line.lstrip(), line
        if previous and _continues(previous, line):
            self.parts[-1].text += " " + text
            self.parts[-1].last = index
            return
        self._items = [entry for entry in self._items if entry[0] < len(line) - len(text)]
        self._paragraph = self._paragraph if self._items else None
        part = self._add("paragraph", text, index, self._lead())
        self._paragraph = self._paragraph if self._items else part

    def _row(self, index: int, text: str) -> None:
        cells = [_bare(cell) for cell in _CELL.findall(text)]
        if self._header is None:
            self._header = cells
        else:
            row = self._add("row", " | ".join(cells), index, self._lead())
            row.cells = tuple(zip(self._header, cells, strict=False))

    def _open_fence(self, mark: str, language: str, indent: int) -> None:
        """It belongs to the words just above it, with or without a colon."""
        self._fence, self._is_shell, self._comment, self._folders = mark, language.lower() in _SHELLS, None, []
        last = self.parts[-1] if self.parts else None
        self._fence_lead = last if last and last.kind in ("heading", "paragraph", "item") else self._lead()

    def _fenced(self, index: int, line: str) -> None:
        text = line.strip()
        if text.startswith(self._fence) and not text.strip("`~"):
            self._fence = ""
        elif not text or not self._is_shell:
            self._comment = None
        elif not text.startswith("#"):
            code, comment = (*_COMMENT.split(line, 1), "")[:2]
            self._add("code", comment, index, self._comment or self._fence_lead).code = self._code(code)
        elif self._comment and not self._comment.children:
            self._comment.text += " " + text.lstrip("# ")
            self._comment.last = index
        else:
            self._comment = self._add("comment", text.lstrip("# "), index, self._fence_lead)

    def _code(self, line: str) -> str:
        """The first line of a drawn tree is left out of its paths, since it is often the project's own name."""
        drawn = _BRANCHES.match(line)
        if not drawn:
            return line.strip().removeprefix("$ ")
        self._folders = [entry for entry in self._folders if entry[0] < drawn.end()][:_MAX_DEPTH]
        self._folders.append((drawn.end(), line[drawn.end() :].strip()))
        return "".join(name.rstrip("/") + "/" for _, name in self._folders[:-1]) + self._folders[-1][1]


def _continues(previous: str, line: str) -> bool:
    """Many writers put one rule on each line with no full stop, where CommonMark would see one paragraph."""
    start = line.lstrip()
    if _ENDED.search(previous[-8:]):
        return start != line and not previous.rstrip("*").endswith((":", "："))
    is_full = len(previous.encode(errors="replace")) >= _WRAPPED_FROM
    return bool(_DANGLING.search(previous[-12:])) or ((is_full or start != line) and not _OPENS.match(start))
