"""Paths as logs give them, and patterns as people type them."""

import posixpath
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from tracekit.effects import known

_HOME = re.compile(r"^(?:\$HOME|\$\{HOME\}|(?:[A-Za-z]:)?/(?:home|Users)/[^/]+|/root)(?=/|$)")


_DRIVE = re.compile(r"([A-Za-z]):(?=/|$)|(?:/mnt|/cygdrive)?/([A-Za-z])(?=/|$)")
_GLOB = re.compile(r"[*?\[{]")
_MAX_STARS = 3  # in one name, and of `**`. A glob with more would take too long to fail, so it is taken literally.


def _with_drive(path: str) -> str:
    """Git Bash's `/c/dev`, WSL's `/mnt/c/dev` and `c:/dev` are all `C:/dev`."""
    drive = _DRIVE.match(path)
    return f"{(drive[1] or drive[2]).upper()}:{path[drive.end() :]}" if drive else path


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~")) or path[1:3] == ":/"


@lru_cache(maxsize=4096)
def resolve(path: str, cwd: str) -> str:
    path = path.replace("\\", "/")
    if path.startswith(("$HOME", "${HOME}")):
        path = _HOME.sub("~", path)
    path = path if is_absolute(path) else posixpath.join(cwd, path)
    if "$" in path:
        return path  # a `..` must not cancel a part that is unknown
    return posixpath.normpath(_with_drive(path) if cwd[1:2] == ":" else path)


@lru_cache(maxsize=4096)
def relative(path: str, root: str) -> str:
    """From the project's root when it lies inside, so that a pattern never matches the folders above."""
    whole, root = _with_drive(path), _with_drive(root)
    if whole == root:
        return "."
    return whole[len(root) + 1 :] if root and whole.startswith(root + "/") else path


@lru_cache(maxsize=4096)
def is_scratch(path: str) -> bool:
    """`path` is relative to the project when it is inside it."""
    places = known.patterns("scratch")
    return any((path + "/").startswith(place) if place[0] == "/" else f"/{place}" in f"/{path}/" for place in places)


def is_incidental(path: str) -> bool:
    """A scratch file, or what a build makes."""
    return is_scratch(path) or matches(path, known.patterns("built"))


def matches(path: str, patterns: Iterable[str], root: str = "") -> bool:
    """Whether the file is one of the patterns, or lies under one."""
    return any(_matches(path, pattern, root) for pattern in patterns)


def holds(folder: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names something inside the folder, so that deleting it takes that too."""
    return any(pattern.startswith(folder + "/") for pattern in patterns)


@lru_cache(maxsize=8192)
def _matches(path: str, pattern: str, root: str) -> bool:
    pattern = pattern.replace("\\", "/").removeprefix("./")
    if pattern in (".", ""):
        return not is_absolute(path) and not path.startswith("..")
    pattern = pattern.removesuffix("/**").rstrip("/")
    if not is_absolute(pattern):
        return _lies_in(path, pattern, anywhere=True)
    whole, wanted = (_HOME.sub("~", _with_drive(text)) for text in (resolve(path, root), pattern))
    from_root = pattern.startswith("/") and not is_absolute(path)
    return _lies_in(whole, wanted) or (from_root and _lies_in(path, pattern[1:]))


def _lies_in(path: str, pattern: str, *, anywhere: bool = False) -> bool:
    literal = f"/{path}/".lower().find(f"/{pattern}/".lower())  # people do not keep to a file's case
    if literal == 0 or (anywhere and literal > 0):
        return True
    if anywhere and re.fullmatch(r"\*\.\w+", pattern):  # the built-in patterns need no library
        return f"{pattern[1:]}/".lower() in f"{path}/".lower()
    if _GLOB.search(pattern):
        return _glob(f"**/{pattern}" if anywhere else pattern)(path.lstrip("/") if anywhere else path)
    # The path may be the glob, as in `sed -i db/*.sql`.
    return "/" in pattern and path.count("/") == pattern.count("/") and "*" in path and fnmatchcase(pattern, path)


@lru_cache(maxsize=1024)
def _glob(pattern: str) -> Callable[[str], bool]:
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    pattern = re.sub(r"(?:\*\*/)+", "**/", pattern)
    if max(pattern.count("**"), *(name.count("*") for name in pattern.split("/"))) > _MAX_STARS:
        return lambda _: False
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    flags |= 0 if re.search(r"\*[A-Z]", pattern) else glob.IGNORECASE  # `*Test.java` is not `latest.java`
    spellings = {pattern, pattern.replace("[", "\\[")}  # `app/[id]/*.tsx` names a folder with brackets
    try:
        return glob.compile([text + end for text in spellings for end in ("", "/**")], flags=flags).match
    except PatternLimitException:
        return lambda _: False


def is_file_name(word: str) -> bool:
    name = word.rpartition("/")[2].lower()
    return name in known.words("bare_files") or ("." in name and name.rpartition(".")[2] in known.words("extensions"))
