"""Where a store's files are. This module is light, so that anything may import it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from tracekit.errors import TracekitError

DEFAULT_DB = Path(".tracekit", "traces.duckdb")
_IGNORE_ALL = "*\n"
_OWN_NAMES = {".gitignore", "lock", "pending", "tmp", "cache"}  # in the folder of kept logs, beside the copies


@dataclass(frozen=True)
class StoreFolder:
    db: Path
    personal: bool = False  # nothing named a store, so this is the one that follows the clients' folders

    @classmethod
    def find(cls, db: str | os.PathLike[str] | None = None, *, cwd: str | os.PathLike[str] = "") -> "StoreFolder":
        """`db`, else TRACEKIT_DB, else the store in `cwd` if there is one, else the personal one. It may not exist."""
        here = Path(cwd, DEFAULT_DB)
        if named := db or os.environ.get("TRACEKIT_DB") or (os.path.lexists(here) and here):
            return cls._at(named)
        return cls.find_personal()

    @classmethod
    def find_personal(cls) -> "StoreFolder":
        from platformdirs import user_data_path

        return cls._at(user_data_path("tracekit", appauthor=False) / DEFAULT_DB.name, personal=True)

    @classmethod
    def _at(cls, db: str | os.PathLike[str], *, personal: bool = False) -> "StoreFolder":
        path = Path(os.path.abspath(os.path.expanduser(db)))
        if path.name.partition(".")[0].lower() == "internal":  # DuckDB would confuse it with the schema of that name
            raise TracekitError(f"{path}: a store cannot be called 'internal'. Give the file another name.")
        # The kept logs are beside the real file, and `forget` must replace that file, not a link to it.
        return cls(Path(os.path.realpath(path)) if os.path.islink(path) else path, personal)

    @cached_property
    def kept(self) -> Path:
        """The zstd copies of the logs."""
        return self.db.with_name(f"{self.db.stem}.logs")

    @cached_property
    def scratch(self) -> Path:
        """Whatever is here belongs to an ingest that is running or was killed."""
        return self.kept / "tmp"

    @property
    def checkpoints(self) -> Path:
        """How far the large logs that still grow have been read. They all go when anything is forgotten."""
        return self.kept / "cache" / "checkpoints"

    @property
    def prices(self) -> Path:
        return self.db.with_name("prices.toml")

    def copy_of(self, log_id: str) -> Path:
        return self.kept / f"{log_id}.jsonl.zst"

    def cache_of(self, run_id: str) -> Path:
        """A folder for what was worked out from a run's text. It goes when the run is forgotten."""
        return self.kept / "cache" / sha256(run_id.encode()).hexdigest()[:32]

    def create(self) -> None:
        """Make the folders private and invisible to git. A folder that the user made is left as it is, or refused."""
        if self.db.is_dir():
            raise TracekitError(f"{self.db} is a folder. Name a file with --db, such as {self.db / DEFAULT_DB.name}.")
        parent = self.db.parent
        is_ours = self.personal or parent.name == DEFAULT_DB.parent.name
        if not parent.exists() or (is_ours and {*parent.iterdir()} <= {self.prices}):
            parent.mkdir(0o700, parents=True, exist_ok=True)
            parent.chmod(0o700)
            (parent / ".gitignore").write_text(_IGNORE_ALL)
        with suppress(FileExistsError):
            self.kept.mkdir(0o700)
        if not self._owns_kept():
            raise TracekitError(
                f"{self.kept} is not tracekit's, and a store called {self.db.name} keeps its logs there. "
                "Nothing was changed. Give the store another name with --db, or move that out of the way."
            )
        if not (self.kept / ".gitignore").exists():
            (self.kept / ".gitignore").write_text(_IGNORE_ALL)

    def _owns_kept(self) -> bool:
        """It holds a copy, or else nothing but what an ingest leaves at some step."""
        if not self.kept.is_dir():
            return False
        if any(self.kept.glob(self.copy_of("[0-9a-f]" * 32).name)):
            return True
        names = {path.name for path in self.kept.iterdir()} - {".DS_Store"}
        is_private = os.name == "nt" or not self.kept.stat().st_mode & 0o077
        if not is_private and not self.db.exists():
            return False
        if ".gitignore" not in names:
            return not names
        return names <= _OWN_NAMES and (self.kept / ".gitignore").read_bytes().strip() in (b"*", b"")


@contextmanager
def private_files() -> Iterator[None]:
    """DuckDB creates its files with the process's umask and has no setting of its own."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
