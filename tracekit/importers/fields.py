"""Reading single values out of log records, which may hold anything."""

import posixpath
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import msgspec
import xxhash

Record = dict[str, Any]

_MAX_COUNT = 10**13
_ZERO_TIME = datetime(1970, 1, 1)
_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_from_iso = datetime.fromisoformat
_DRIVE = re.compile(r"/?([A-Za-z]):(?=/|$)")


def string(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def count(value: object) -> int:
    """A token count. An absent one is 0; anything else that is no count makes the record bad."""
    if value is None:
        return 0
    if type(value) is int and 0 <= value < _MAX_COUNT:
        return value
    if isinstance(value, float) and value.is_integer():
        return count(int(value))
    if isinstance(value, str) and value.isdecimal():
        return count(int(value))
    raise ValueError(f"{str(value)[:40]!r} is not a token count")


def moment(value: object) -> datetime | None:
    """An ISO 8601 time, or seconds to nanoseconds since 1970, as naive UTC. A zero time means none."""
    try:
        if isinstance(value, str):
            bare = value.removesuffix("Z")
            if bare == value and value.replace(".", "", 1).isdecimal():
                return moment(float(value))
            parsed = _from_iso(bare)
        elif isinstance(value, int | float):
            seconds = next((value / unit for unit in (1, 1e3, 1e6) if value < 1e11 * unit), value / 1e9)
            parsed = datetime.fromtimestamp(seconds, UTC)
        else:
            return None
        parsed = parsed.astimezone(UTC).replace(tzinfo=None) if parsed.tzinfo else parsed
        return parsed if parsed > _ZERO_TIME else None
    except (ValueError, OverflowError, OSError):
        return None


def to_json(value: object) -> str:
    return _encode(value).decode()


def digest(value: object) -> str:
    """Names a JSON value, whatever its key order."""
    return xxhash.xxh3_64_hexdigest(_encode_sorted(value))


def fingerprint(value: object) -> int:
    """Like `hash`, but the same in every process, so that a reading can be saved and taken up again."""
    return xxhash.xxh3_64_intdigest(str(value).encode())


def path_of(value: object, cwd: str | None = None) -> str | None:
    """A logged path with forward slashes, joined to `cwd` when it is relative."""
    return _path(value, cwd) if isinstance(value, str) and value else None


@lru_cache(maxsize=256)  # a run names few paths, many times each
def _path(value: str, cwd: str | None) -> str:
    path = unquote(value[7:]) if value.startswith("file://") else value
    path = path.replace("\\", "/")
    if path.startswith("//?/"):  # Windows' prefix for long paths
        path = f"//{path[8:]}" if path[4:8].upper() == "UNC/" else path[4:]
    if drive := _DRIVE.match(path):
        path = f"{drive[1].upper()}:{path[drive.end() :]}"
    elif cwd and path[:1] not in "/~":
        path = f"{cwd}/{path}"
    return posixpath.normpath(path)
