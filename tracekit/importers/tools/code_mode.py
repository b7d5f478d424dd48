"""Finds the tool calls in the JavaScript that Codex's `exec` tool runs. Nothing is executed.

It reads literals, variables bound to a literal, and loops over a literal list.
An argument that the script computes comes out as None.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from msgspec.json import Decoder

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_json_string = Decoder(str).decode
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\n": ""}
_DECLARATIONS = ("lexical_declaration", "variable_declaration", "variable_declarator")
_MAX_DEPTH = 200
_MAX_TURNS = 200  # of all the loops of a script together; a later loop is read once
_MAX_TEXT = 1_000_000  # characters of a string that is put together from others


@cache
def _parser() -> "Parser":
    import tree_sitter_javascript
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_javascript.language()))


def nested_calls(source: str) -> Iterator[tuple[str, Any]]:
    """Each `tools.NAME(argument)` in the script, and in a loop once for each turn of it."""
    script, turns = source.encode(errors="replace"), _MAX_TURNS
    pending: list[tuple[Node, dict[str, Any]]] = [(_parser().parse(script).root_node, {})]
    while pending:
        node, known = pending.pop()
        kind, field = node.type, node.child_by_field_name
        items = pattern = body = None
        if kind == "variable_declarator":
            known |= _bound(field("name"), _value(field("value"), known))
        elif kind == "for_in_statement" and _text(field("operator")) == "of":
            items, pattern, body = field("right"), field("left"), field("body")
        elif kind == "call_expression":
            owner, method, argument = _call(node)
            if owner and owner.type == "identifier" and owner.text == b"tools":
                yield method, _value(argument, known)
            elif method in ("map", "forEach") and argument:
                items, body = owner, argument.child_by_field_name("body")
                pattern = argument.child_by_field_name("parameter") or _first(argument, "parameters")
        if items and body:
            values = _value(items, known)
            values = values[:turns] if isinstance(values, list) and values and turns else [None]
            turns = max(turns - len(values), 0)
            pending += [(body, known | _bound(pattern, value)) for value in reversed(values)] + [(items, known)]
        else:
            for child in reversed(node.named_children):
                if child.type in _DECLARATIONS or script.find(b"tools", child.start_byte, child.end_byte) >= 0:
                    pending.append((child, known))


def _value(node: "Node | None", known: dict[str, Any], depth: int = 0) -> Any:
    if node is None or depth > _MAX_DEPTH:
        return None
    field, depth = node.child_by_field_name, depth + 1
    match node.type:
        case "string":
            return _unescape(_text(node)[1:-1])
        case "identifier" | "shorthand_property_identifier":
            return known.get(_text(node))
        case "array":
            return [_value(item, known, depth) for item in _parts(node)]
        case "object":
            pairs = ((p.child_by_field_name("key") or p, p.child_by_field_name("value") or p) for p in _parts(node))
            return {_text(key).strip("\"'"): _value(value, known, depth) for key, value in pairs}
        case "member_expression":
            found = _value(field("object"), known, depth)
            return found.get(_text(field("property"))) if isinstance(found, dict) else None
        case "template_string":  # a placeholder whose value is unknown stays as it is written
            filled = ((part, known.get(_text(part)[2:-1]) if part.child_count else None) for part in _parts(node))
            return _joined("", [text if isinstance(text, str) else _unescape(_text(part)) for part, text in filled])
        case "binary_expression" if _text(field("operator")) == "+":
            return _joined("", [_value(field("left"), known, depth), _value(field("right"), known, depth)])
        case "call_expression" if _text(field("function")) == "String.raw":
            return _text(field("arguments"))[1:-1]
        case "call_expression" if (call := _call(node))[1] == "join":
            return _joined(_value(call[2], known, depth), _value(call[0], known, depth))
    return None


def _bound(pattern: "Node | None", value: Any) -> dict[str, Any]:
    """The variables that `x` or `[a, b]` takes from a value."""
    if pattern is None or pattern.type != "array_pattern":
        return {_text(pattern): value}
    names = [name.strip() for name in _text(pattern)[1:-1].split(",")]
    return dict.fromkeys(names) | dict(zip(names, value if isinstance(value, list) else (), strict=False))


def _call(node: "Node") -> "tuple[Node | None, str, Node | None]":
    """The three parts of `owner.method(argument)`."""
    field = (node.child_by_field_name("function") or node).child_by_field_name
    return field("object"), _text(field("property")), _first(node, "arguments")


def _first(node: "Node", field: str) -> "Node | None":
    return next(iter(_parts(node.child_by_field_name(field))), None)


def _parts(node: "Node | None") -> "list[Node]":
    return [child for child in node.named_children if not child.is_extra] if node else []


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _joined(separator: Any, parts: Any) -> str | None:
    if not isinstance(parts, list) or not all(isinstance(text, str) for text in (separator, *parts)):
        return None
    return separator.join(parts) if sum(len(part) + len(separator) for part in parts) <= _MAX_TEXT else None


def _unescape(text: str) -> str:
    with suppress(ValueError):  # most strings are JSON's too
        return _json_string(f'"{text}"')
    text = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if m[1][1:] else _ESCAPED.get(m[1], m[1]), text)
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
