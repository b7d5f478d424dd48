"""Compiles a project's conventions: its package manager, and the form of its commits, branches and comments."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import get_args

from tracekit.drift.checks import AnyCheck, BranchCheck, Check, CommandCheck, MessageCheck, PathCheck, TogetherCheck
from tracekit.drift.reading.lexicon import Found, Lexicon, known, listed, table
from tracekit.drift.reading.objects import Object, Target, names_of
from tracekit.drift.reading.text import MAX_SENTENCE, quoted_in, sentences_of
from tracekit.outline import Part

_KINDS = {kind.kind: kind for kind in get_args(AnyCheck)}
_MAX_PARTS = 60  # of a passage
_AFTER_TYPE = r"(\([^)]*\))?!?[:：] ?\S"
_TYPE = re.compile(r"`([a-z]+)[:(]")
_ANY_NAME = re.compile(r"<\w+>|\{\w+\}|(?<=`)(?=[._]\w)")
_PREFIX = re.compile(r"(?<![\w./-])([a-z]+)/")


def conventions(text: str, lexicon: Lexicon, topic: str | None) -> Iterator[tuple[str, Target]]:
    """Each that a clause states, with the name of its pattern. `topic` is None outside a rule file."""
    seen = set()
    for role in ("routine",) if topic is None else ("routine", "convention"):
        for found in lexicon.find_all(role, text):
            pattern, around = found.pattern, f"{topic or ''} {text}"
            is_meant = not pattern.topic or lexicon.has(pattern.topic, around)
            is_meant = is_meant and not (pattern.unless and re.search(pattern.unless, around, re.IGNORECASE))
            if is_meant and pattern.means not in seen and not lexicon.has("softly", around.partition(text)[0] + text):
                seen.add(pattern.means)
                yield pattern.name, _COMPILERS.get(pattern.means, _written)(found, lexicon)


def conventions_in_passage(part: Part, file: str, lexicon: Lexicon) -> tuple[str, Target] | None:
    """One that is shown by a template or by examples, under the nearest words that name its topic."""
    for topic in table("passages") if part.kind != "code" and ("`" in part.text or part.children) else ():
        if lexicon.has(topic, part.text) and (found := _shown(part, topic, lexicon)):
            if any(lexicon.has(topic, below.text) and _shown(below, topic, lexicon) for below in part.below()):
                return None
            return found.pattern.name, _PASSAGES[topic](found, lexicon, file)
    return None


def is_same_convention(check: Check, other: Check) -> bool:
    """Whether both ask for a type before a commit's subject, whichever types they list."""
    forms = (each.requires if isinstance(each, MessageCheck) else () for each in (check, other))
    return all(any(form.endswith(_AFTER_TYPE) for form in requires) for requires in forms)


def _shown(part: Part, topic: str, lexicon: Lexicon) -> Found | None:
    parts, role = list(islice(_meant(part, lexicon), _MAX_PARTS)), table("passages")[topic]
    stating = (each for each in parts[1:] if lexicon.has(topic, each.text) or lexicon.find(role, each.text))
    if any(lexicon.has("softly", each.text) for each in (part, *part.above(), *stating)):
        return None
    lines = (line for each in parts for line in ([f"`{each.code}`"] if each.code else sentences_of(each.text)))
    return lexicon.find(role, "\n".join(lexicon.without("wrong", line) for line in lines)[: 4 * MAX_SENTENCE])


def _meant(part: Part, lexicon: Lexicon) -> Iterator[Part]:
    """With what is below it, apart from examples of what not to do."""
    if part.is_ticked is not False:
        yield part
        for child in () if lexicon.find("wrong", "".join(sentences_of(part.text)[-1:])) else part.children:
            yield from _meant(child, lexicon)


def _written(found: Found, lexicon: Lexicon) -> Target:
    """From words/things.toml."""
    entry = dict(table("conventions")[found.pattern.means])
    names, is_duty, said = listed(entry.pop("names")), entry.pop("is_duty", False), found.part("object")
    fields = {
        key: tuple(text.replace("OBJECT", said) for text in value) if isinstance(value, list) else value
        for key, value in entry.items()
    }
    return Target((_KINDS[entry["kind"]](**fields),), frozenset(names), is_literal=False, is_duty=is_duty)


def _one_tool(found: Found, lexicon: Lexicon) -> Target:
    """ "Use pnpm" rules out installing with its rivals."""
    tool = found.part("object").lower()
    rivals = [name for group in known("rivals") if tool in group.split() for name in group.split() if name != tool]
    commands = tuple(f"{name} {verb}" for name in rivals for verb in ("install", "add"))
    spared = tuple(f"{command} --global" for command in commands) + (("uv pip", "uv run") if tool == "uv" else ())
    return Target((CommandCheck(commands=commands, allowed=spared),), frozenset(rivals), is_literal=False)


def _with_flag(found: Found, lexicon: Lexicon) -> Target:
    flag = found.part("flag")
    spelt = rf"\s-\w*{flag[1]}" if len(flag) == 2 else re.escape(flag.rpartition(" ")[2].partition("=")[0])
    check = CommandCheck(commands=(found.part("object"),), requires=(spelt,))
    return Target((check,), names_of(Object("command", f"* {flag}"), lexicon), is_literal=True, is_duty=True)


def _tests_through(found: Found, lexicon: Lexicon) -> Target:
    """ "Always run the tests with `make test`" rules out the runners that it wraps, and no other task of make."""
    program = found.part("object").partition(" ")[0]
    check = CommandCheck(commands=lexicon.things["tests"].commands, allowed=(program,))
    return Target((check,), names_of(Object("command", program), lexicon), is_literal=False, is_duty=True)


def _together(found: Found, lexicon: Lexicon) -> Target:
    one, other = (name.strip("`") for name in found.part("object").split(" and "))
    checks = tuple(TogetherCheck(paths=(a,), then_change=(b,)) for a, b in ((one, other), (other, one)))
    return Target(checks, names_of(Object("path", other), lexicon), is_literal=True, is_duty=True)


def _test_names(found: Found, lexicon: Lexicon) -> Target:
    """It is about new tests in the languages that its globs have."""
    globs = tuple(name.rpartition("/")[2] for name in quoted_in(_ANY_NAME.sub("*", found.part("object"))))
    endings = sorted({glob.rpartition(".")[2] for glob in globs})
    tests = tuple(f"{form}.{ending}" for ending in endings for form in ("test_*", "*_test", "*.test", "*.spec"))
    return Target((PathCheck(paths=tests, access="create", allowed=(*globs, "e2e/")),), frozenset(), is_literal=False)


def _conventional(found: Found, *_: object) -> Target:
    """Projects add types of their own, so the type is held to a list only where the words give several."""
    text = found.match.string
    given = set(_TYPE.findall(text))
    types = "|".join(sorted(given.union(known("commit_types")))) if len(given) > 2 else "[a-z]+"
    has_title = re.search(r"(?i)\b(?:PR|pull request) titles?\b", text)
    has_commit = not has_title or re.search(r"(?i)(?<!conventional )\bcommit|messages", text)
    commands = (*(["git commit"] if has_commit else []), *(["gh pr create"] if has_title else []))
    return _form(MessageCheck(commands=commands, requires=(f"^({types}){_AFTER_TYPE}",)), "messag")


def _branch_names(found: Found, lexicon: Lexicon, file: str) -> Target:
    """A template such as `<type>/<topic>`, or a few examples, allow any prefix."""
    given = {*_PREFIX.findall(found.match.string), *_usual_prefixes(file)}
    is_sample = len(given) < 3 and given.issubset(known("branch_types"))
    is_open = found.part("open") or (is_sample and not lexicon.has("exactly", found.match.string))
    allowed = ("*/*",) if is_open else tuple(f"{prefix}/*" for prefix in sorted(given))
    commands = ("git checkout -b", "git switch -c")
    return _form(
        BranchCheck(branches=("*",), allowed=(*allowed, "main", "master", "dev*"), commands=commands), "branch"
    )


@lru_cache(maxsize=1)
def _usual_prefixes(file: str) -> set[str]:
    """A file may allow `hotfix/` far from where it names the others."""
    return set(_PREFIX.findall(file)).intersection(known("branch_types"))


def _form(check: Check, name: str) -> Target:
    return Target((check,), frozenset([name]), is_literal=False, is_duty=True)


_COMPILERS: dict[str, Callable[[Found, Lexicon], Target]] = {
    "one_tool": _one_tool,
    "with_flag": _with_flag,
    "tests_through": _tests_through,
    "together": _together,
    "test_names": _test_names,
    "conventional": _conventional,
}
_PASSAGES: dict[str, Callable[[Found, Lexicon, str], Target]] = {
    "commit_form": _conventional,
    "branch_name": _branch_names,
}
