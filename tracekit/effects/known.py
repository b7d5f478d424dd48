"""Loads `known.toml`: what is known about programs, packages and files."""

from functools import cache
from pathlib import Path
from typing import Any

from tracekit.support.resources import shipped_toml


@cache
def _data() -> dict[str, Any]:
    return shipped_toml(Path(__file__).with_name("known.toml"))


@cache
def words(key: str) -> frozenset[str]:
    """A list of single words."""
    return frozenset(_data()[key].split())


@cache
def patterns(key: str) -> tuple[str, ...]:
    """A list of commands or paths, with commas between them."""
    return tuple(entry.strip() for entry in _data()[key].split(","))


def table(key: str) -> dict[str, Any]:
    found: dict[str, Any] = _data()[key]
    return found
