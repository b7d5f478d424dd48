"""The files that are shipped with the code. `schemas/` and `queries/` lie elsewhere in a checkout than in a wheel."""

from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "schemas").is_dir() else _PACKAGE.parent

SCHEMAS = _ROOT / "schemas"
QUERIES = _ROOT / "queries"

parsed: dict[str, dict[str, Any]] = {}  # by path; the hook keeps them from one call to the next


def shipped_toml(path: Path) -> dict[str, Any]:
    """Callers share the result, so they must not change it."""
    if str(path) not in parsed:
        import tomllib

        parsed[str(path)] = tomllib.loads(path.read_text(encoding="utf-8"))
    return parsed[str(path)]
