"""Loads the patterns of words.toml, which keeps the words of each language out of the code."""

import re
from functools import cache
from pathlib import Path

from tracekit.support.resources import shipped_toml


@cache
def pattern(name: str) -> re.Pattern[str]:
    """One list of words.toml, in every language."""
    languages = shipped_toml(Path(__file__).with_suffix(".toml"))
    return re.compile("|".join(word for lists in languages.values() for word in lists[name]), re.IGNORECASE)
