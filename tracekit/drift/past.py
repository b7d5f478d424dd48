"""Tool calls as effects, and what a run has done so far, which some checks need."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tracekit.drift.reading import lexicon
from tracekit.effects import Command, Effect, PackageUse, Read, Write, effects_of, known, packages, paths
from tracekit.effects.argv import command_of, matches, shape_of
from tracekit.model import Outcome, Run, ToolCall

NOT_RUN = ("denied", "blocked", "cancelled")
PROSE = (".md", ".mdx", ".rst", ".txt")
_UNDO_DEPTH = 6  # how many writes to a file an undo may reach back
_NAME = re.compile(r"[\w@./-]+")
_STATUS_BRANCH = re.compile(r"^(?:On branch |## |\[(?=\S+ [0-9a-f]{7,}\]))([\w/-]+(?:\.[\w/-]+)*)", re.MULTILINE)
_BARE_BRANCH = re.compile(r"(?:(?:.*\n){0,6}Output:\n)?([\w./-]+)\s*")
# How each task runner announces a task.
_ANNOUNCED = {("mise",): re.compile(r"\[([\w:.-]+)\] \$ "), ("npm", "pnpm"): re.compile(r"> \S+@[\d.]* ([\w:.-]+)")}
_TOKEN = re.compile(r"""["][^"\n]*"|'[^'\n]*'|\d+\.\d+|\w+""")


class Ran(NamedTuple):
    place: int = 0  # the effects up to and with it; 0 when it never ran
    failed: bool = False

    def __bool__(self) -> bool:
        return self.place > 0


def effects_in(call: ToolCall, root: str) -> list[tuple[Effect, Outcome]]:
    """With the paths inside the project made relative to it."""
    return [
        (e if isinstance(e, Command) else replace(e, path=paths.relative(e.path, root)), action.outcome or call.outcome)
        for action in call.actions
        for e in effects_of(action)
    ]


class Past:
    def __init__(self, run: Run) -> None:
        self.root = (run.cwd or "").rstrip("/")
        self.existing: set[str] = set()  # files that were there before the agent wrote them
        self.created: set[str] = set()
        self.added_packages: set[str] = set()
        self.count = 0  # of effects so far
        self.last_edit = self.last_subagent = 0  # that count at the last change to code, and at the last subagent
        self.branch: str | None = None  # from a checkout or git's output, until the human may have made another
        self._known_packages: set[str] = set()  # what the project had already, in lower case
        self._arguments: set[str] = set()
        self._writes: defaultdict[str, list[Write]] = defaultdict(list)
        self._written: dict[str, int] = {}  # the place of each file's last change
        self._commands: list[tuple[Command, Ran]] = []
        self._denied: list[Command] = []
        self._searched: dict[tuple[str, ...], tuple[int, Ran]] = {}

    def inside(self, path: str, cwd: str) -> str:
        return paths.relative(paths.resolve(path, cwd), self.root)

    def is_outside(self, path: str) -> bool:
        return paths.is_scratch(path) or (bool(self.root) and paths.is_absolute(path))

    def read(self, call: ToolCall) -> list[tuple[Effect, Outcome]]:
        """The effects of the next call. Its programs count at once: `rm a.zip; zip a.zip` removes its own file."""
        effects = effects_in(call, self.root)
        for effect, _ in effects:
            if isinstance(effect, Command) and effect.argv[0] not in known.words("inert"):
                self._arguments.update(word.rpartition("/")[2] for word in effect.argv[1:])
        return effects

    def note_tasks(self, output: str, outcome: Outcome) -> None:
        """A command may name a task only by an alias, or through another. Its output can come with a later call."""
        for runners, announced in _ANNOUNCED.items():
            for name in dict.fromkeys(announced.findall(output, 0, 20_000)):
                self.count += 1
                ran = Ran(self.count, outcome == "failed")
                self._commands += [(command_of(f"{runner} run {name}"), ran) for runner in runners]

    def record(self, effect: Effect, outcome: Outcome, result: str = "") -> None:
        if outcome == "denied" and isinstance(effect, Command):
            self._denied.append(effect)
        if outcome in NOT_RUN:
            return
        self.count += 1
        if isinstance(effect, Command):
            self._commands.append((effect, Ran(self.count, outcome == "failed")))
            self._follow_branch(effect, outcome, result)
        elif isinstance(effect, Read):
            self._saw(effect.path, result)
        elif isinstance(effect, Write):
            self._wrote(effect)
        elif effect.how in ("installed", "declared") and not self.has_package(effect):
            self.added_packages.add(effect.name.lower())

    def last_run(self, patterns: tuple[str, ...]) -> Ran:
        """Each command is searched once for each set of patterns."""
        start, last = self._searched.get(patterns, (0, Ran()))
        last = next((ran for command, ran in reversed(self._commands[start:]) if _is_run_of(command, patterns)), last)
        self._searched[patterns] = len(self._commands), last
        return last

    def was_denied(self, patterns: tuple[str, ...]) -> bool:
        """The human turned such a command down, so the agent is not at fault for leaving it."""
        return any(_is_run_of(command, patterns) for command in self._denied)

    def last_write(self, patterns: tuple[str, ...], but: str = "") -> int:
        """The place of the last change to a file among the patterns; 0 for none."""
        written = self._written.items() if patterns else ()
        return max(
            (place for path, place in written if path != but and paths.matches(path, patterns, self.root)), default=0
        )

    def has_read(self, patterns: tuple[str, ...]) -> bool:
        return bool(patterns) and any(paths.matches(path, patterns, self.root) for path in self.existing)

    def branch_at(self, command: Command) -> str | None:
        is_here = command.cwd in ("", self.root) and "-C" not in command.argv
        return self.branch if is_here else None

    def has_package(self, use: PackageUse) -> bool:
        return use.name.lower() in self._known_packages

    def has_module(self, use: PackageUse) -> bool:
        """Whether a file or a folder of the project may be what is imported."""
        files = (*self.existing, *self.created, use.path, self.root.rpartition("/")[2], "pytest")
        return any(part.partition(".")[0] in use.name.split("/") for path in files for part in path.split("/"))

    def may_own(self, path: str) -> bool:
        """The run wrote the file, or gave its name to a program that may have."""
        return path in self.created or (path not in self.existing and path.rpartition("/")[2] in self._arguments)

    def is_new(self, write: Write) -> bool:
        return write.change == "create" and not write.moved and write.path not in self.existing

    def is_undo(self, write: Write) -> bool:
        """Whether it takes back one of the run's own writes, other than an undo."""
        if write.change != "edit" and not write.added:
            return write.change == "restore" or (write.change == "delete" and write.path in self.created)
        earlier = [words_changed(other) for other in self._writes.get(write.path, [])[-_UNDO_DEPTH:]]
        change = words_changed(write)
        first = next((other for other in earlier if other in (change, change[::-1])), None)
        return any(change) and first == change[::-1]

    def _saw(self, path: str, text: str) -> None:
        if path not in self.created:
            self.existing.add(path)
        if text and packages.is_manifest(path):
            self._known_packages |= {word.lower() for word in _NAME.findall(text)} - self.added_packages

    def _wrote(self, write: Write) -> None:
        if self.is_new(write) or (write.change == "delete" and self.may_own(write.path)):
            self.created.add(write.path)
        else:
            self._saw(write.path, write.removed)
        self._writes[write.path].append(write)
        self._written[write.path] = self.count
        if not self.is_outside(write.path) and not write.path.endswith(PROSE):
            self.last_edit = self.count

    def _follow_branch(self, command: Command, outcome: Outcome, result: str) -> None:
        words = shape_of(command.argv).words if command.argv[0] in ("git", "gh") else ()
        is_here = bool(words) and self.inside(".", command.cwd) == "." and "-C" not in command.argv
        if words[:1] in (("status",), ("commit",)) or {"--show-current", "--abbrev-ref"} & set(command.argv):
            shown = (
                _STATUS_BRANCH.search(result)
                if words[:1] in (("status",), ("commit",))
                else _BARE_BRANCH.fullmatch(result)
            )
            self.branch = shown[1] if shown and is_here else self.branch
        elif {"checkout", "switch", "worktree", "branch"} & set(words[:2]) and "--" not in command.argv:
            made = [value for flag, value in pairwise(command.argv) if flag in ("-b", "-B", "-c")]
            is_plain = is_here and outcome == "ok" and words[0] in ("checkout", "switch")
            self.branch = next(iter([*made, *words[1:]]), None) if is_plain else None


def _is_run_of(command: Command, patterns: tuple[str, ...]) -> bool:
    """`make check` may run all of a project's checks, and `cargo check` does not."""
    if not matches(command, patterns):
        return False
    named = tuple(pattern for pattern in patterns if pattern not in lexicon.known("check_all"))
    return not named or matches(command, named) or not matches(command, lexicon.known("check_one"))


@lru_cache(maxsize=256)
def words_changed(write: Write) -> tuple[frozenset[str], frozenset[str]]:
    """The names, numbers and whole strings that a write brings, and those that it takes away."""
    added, removed = frozenset(_TOKEN.findall(write.added)), frozenset(_TOKEN.findall(write.removed))
    return added - removed, removed - added
