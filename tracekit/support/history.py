"""A file's past texts, from git."""

import io
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from tracekit.support.git import git


def committed(root: Path, name: str, aliases: Sequence[str] = ()) -> Iterator[tuple[datetime, str]]:
    """Each text with its time, oldest first; a deleted file's is empty. `aliases` are what the name may link to.

    It follows the first parents, so that a text dates from when it was merged and not from when it was drafted.
    """
    listing = git(root, "rev-list", "--first-parent", "--reverse", "--timestamp", "HEAD", "--", name, *aliases) or b""
    commits = [line.split() for line in listing.decode().splitlines()]
    wanted = "".join(f"{commit}:./{name}\n" for _, commit in commits)
    contents = io.BytesIO(git(root, "cat-file", "--batch", "--follow-symlinks", stdin=wanted.encode()) or b"")
    latest = datetime.min
    for seconds, _ in commits:
        *kind, size = contents.readline().split() or [b""]
        content = contents.read(int(size) + 1) if size.isdigit() else b""
        latest = max(latest, _time(int(seconds)))
        yield latest, content[:-1].decode("utf-8-sig", "replace") if kind[-1:] == [b"blob"] else ""


def saved_at(path: Path) -> datetime:
    return _time(path.stat().st_mtime)


def _time(seconds: float) -> datetime:
    """In UTC with no zone, as the store has its times."""
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
