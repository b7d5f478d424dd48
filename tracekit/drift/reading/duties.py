"""Compiles a duty: what must be run, read or updated, and when. Either half may stand in a lead, a list or a fence.

A duty is not made wider by words that are left over, as a ban is. So only a hedge or a condition stops it compiling.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from tracekit.drift.checks import Check, CommandCheck, OrderCheck, TogetherCheck
from tracekit.drift.reading.lexicon import THING, Lexicon, known, table, things
from tracekit.drift.reading.objects import Object, Target, areas, names_of, read_object, split, targets, unlinked
from tracekit.drift.reading.text import MAX_SENTENCE, clauses, quoted_in, sentences_of
from tracekit.effects import known as programs
from tracekit.effects.argv import command_of, matches, only_looks, shape_of
from tracekit.effects.paths import is_file_name
from tracekit.outline import Part

_ANY = ("*",)
_MAX_NEEDS = 8  # a longer list is a menu
_MAX_STEPS = 40
_LONG_STEP = 80  # characters; what stands under a longer step explains it
_LINE = re.compile(r"(?:[A-Z_]+=\S+ )*(?:[a-z]|\.\.?/)[\w./-]*(?: .+)?")
_CHAINED = re.compile(r"&&|;")
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_KINDS = ("typecheck", "format", "lint", "tests", "build")


class Duty(NamedTuple):
    pattern: str
    targets: tuple[Target, ...]
    last: Part | None  # the last of the steps that it took a need from


class _When(NamedTuple):
    commands: tuple[str, ...] = ()  # before these
    edits: tuple[str, ...] = ()  # before changes to these
    changed: tuple[str, ...] = ()  # after changes to these
    lines: tuple[str, ...] = ()  # patterns of the lines that are meant there
    only_new: bool = False
    only_code: bool = True


class _Need(NamedTuple):
    verb: str  # run, read or edit
    choices: tuple[str, ...]  # one of them is enough
    is_named: bool = True  # not "the tests"


def read_duty(text: str, lexicon: Lexicon, part: Part | None = None, steps: Sequence[Part] = ()) -> Duty | None:
    """`part` is where the text stands in a rule file, and `steps` are what it introduces."""
    when, pattern, rest = _when(text, lexicon)
    if not when or (part and not all(_is_firm(above.text, lexicon) for above in part.above())):
        return None
    if not _is_firm(rest, lexicon):
        return None
    own = list(_needs(rest, "run", lexicon))
    verb = "read" if lexicon.has("consult", rest) else "run"
    is_whole = any(need.is_named for need in own) or lexicon.has("menu", rest)
    listed = [] if is_whole else list(islice(_listed(steps, verb, lexicon), _MAX_STEPS))
    if part and not own and not listed and (bare := lexicon.find("due_itself", rest)):
        subject = part.code or "".join(quoted_in(bare.part("object")))
        own = list(_commands(subject))
    needs = _merged([need for need, _ in listed] or own, lexicon)
    if not 0 < len(needs) <= _MAX_NEEDS:
        return None
    others = [each for step in steps for each in (step, *step.below()) if _is_alternative(each, lexicon)]
    instead = [
        need for each in others[:_MAX_STEPS] for line in (each.code, *quoted_in(each.text)) for need in _commands(line)
    ]
    instead = [need for need in instead if not any(need.choices[0] in other.choices for other in needs)]
    needs = [_either(need, *instead) if need.verb == "run" else need for need in needs]
    found = [_target(need, check, lexicon) for need in needs if (check := _check(when, need))]
    return Duty(pattern, tuple(found), listed[-1][1] if listed else None) if found else None


@lru_cache(maxsize=1024)
def _is_firm(text: str, lexicon: Lexicon) -> bool:
    """Whether nothing makes it optional, negative or conditional."""
    words = lexicon.without("any_time", re.sub(r"`[^`]*`", "`x`", text[:MAX_SENTENCE]))
    return not lexicon.has("softly", words) and not lexicon.find("hedge", words)


def _is_alternative(part: Part, lexicon: Lexicon) -> bool:
    return any(lexicon.find("alternative", each.text) for each in (part, *part.above()[:1]))


def _either(*needs: _Need) -> _Need:
    return needs[0]._replace(choices=tuple(dict.fromkeys(choice for need in needs for choice in need.choices)))


@lru_cache(maxsize=4096)
def _when(text: str, lexicon: Lexicon) -> tuple[_When | None, str, str]:
    """The occasion, the pattern that found it, and the other words."""
    when, pattern, text = _When(), "", text[:MAX_SENTENCE]
    for role in ("before", "after"):
        for found in lexicon.find_all(role, text):
            said = (found.pattern.means or "OBJECT").replace("OBJECT", found.part("object"))
            read = _before(said, when, lexicon) if role == "before" else _after(said, when, lexicon)
            if read:
                kept = found.part("rest") and f"{'run' if role == 'before' else 'update'} {found.part('rest')}"
                when, pattern = read, pattern or found.pattern.name
                text = f"{text[: found.match.start()]}, {kept}{text[found.match.end() :]}"
                break
    return when if pattern else None, pattern, text


def _before(text: str, when: _When, lexicon: Lexicon) -> _When | None:
    moments = [
        lexicon.find("moment", item) for _, item in split(text.replace("/", " or ") if "`" not in text else text)
    ]
    named = [moment.pattern.means for moment in moments if moment] if moments[0] else []
    if commands := tuple(command for name in named for command in table("moments").get(name, ())):
        return when._replace(commands=commands)
    if named:
        is_code = lexicon.has("code", text)  # else any work
        return when._replace(edits=_ANY, only_code=is_code) if named[0] == "start" else when._replace(changed=_ANY)
    if lexicon.verb(text)[0] in ("edit", "add"):
        return when._replace(edits=paths) if (paths := _changed(text, lexicon)) else None
    named_command = read_object(lexicon.verb(text)[1], lexicon)
    if named_command and named_command[:2] in (("thing", "deploy"), ("thing", "publish")):
        return when._replace(commands=things()[named_command.text].commands)
    return when._replace(commands=(named_command.text,)) if named_command and named_command.kind == "command" else None


def _after(text: str, when: _When, lexicon: Lexicon) -> _When | None:
    named = read_object(lexicon.verb(lexicon.without("change", text))[1], lexicon)
    if named and named[:2] == ("thing", "version") and not when.commands:
        return when._replace(changed=things()["version"].written_in, lines=(things()["version"].construct,))
    verbs = {lexicon.verb(item)[0] for _, item in split(text)} - {None}
    is_any = lexicon.find("any_change", text)
    verbs = {"edit"} if is_any or lexicon.find("change", text) else verbs
    is_change = not verbs.isdisjoint(("edit", "add"))
    paths = _ANY if is_any else _changed(text, lexicon) if is_change else ()
    return when._replace(changed=paths, only_new="add" in verbs and "edit" not in verbs) if paths else None


def _changed(text: str, lexicon: Lexicon) -> tuple[str, ...]:
    """The paths of "adding or changing `a.py`" or "`a.py` changes"."""
    text = lexicon.without("change", text)
    while (opening := lexicon.verb(text))[0] in ("edit", "add", "delete", "move"):
        text = re.sub(r"^(?:[,/、或和]|(?:or|and) )+ ?", "", opening[1])
    return areas(text, lexicon)


def _listed(steps: Sequence[Part], verb: str, lexicon: Lexicon) -> Iterator[tuple[_Need, Part]]:
    """A step with an occasion of its own is a rule of its own."""
    for step in steps:
        is_apart = step.kind == "heading" or _is_alternative(step, lexicon) or step.is_ticked is False
        opening = "".join(sentences_of(step.text.replace(" | ", ": "))[:1])
        said = opening if step.kind == "paragraph" else step.text  # a paragraph goes on to other matters
        if is_apart or not _is_firm(said, lexicon) or _when(said, lexicon)[0] or lexicon.find("section", opening):
            continue
        if step.code:
            needs = [need for need in _commands(step.code) if not _is_incidental(need.choices[0])]
        else:
            needs = list(_needs(opening, verb, lexicon)) if step.kind != "comment" else []
        is_done = any(need.is_named for need in needs) or len(step.text) > _LONG_STEP or lexicon.has("menu", step.text)
        below = [] if is_done else list(_listed(step.children, verb, lexicon))
        yield from below or ((need, step) for need in needs if step.kind != "paragraph" or need.is_named)


def _needs(text: str, verb: str, lexicon: Lexicon) -> Iterator[_Need]:
    """`verb` is what is meant by a name that stands alone."""
    has_line = any(" " in line for line in quoted_in(text))  # then "Run the tests:" only names what follows
    for clause in clauses(unlinked(text)):
        if not (found := lexicon.find("need", lexicon.without("obliging", lexicon.without("opener", clause)))):
            continue
        said, verb = found.part("object"), found.pattern.means or verb
        said = lexicon.without("reason", said)
        if verb != "run":
            named = (read_object(name, lexicon) for name in re.findall(r"`[^`]+`|[\w./-]*\w", said, re.ASCII))
            files = [item.text for item in named if item and item.kind == "path" and is_file_name(item.text)]
            files = files or [*lexicon.things["changelog"].paths[:1]] * (lexicon.thing(said) == "changelog")
            # A client loads these by itself, and what they import with `@`.
            needs = [_Need(verb, (file,)) for file in files if verb != "read" or not _is_loaded(file, said)]
        elif "`" in said:
            needs = [need for line in quoted_in(said) for need in _commands(line)]
        else:
            acts = () if has_line or "/" in said.partition(" ")[0] else targets(said, lexicon, "run")
            bans = (target for target in acts if isinstance(target.checks[0], CommandCheck))
            needs = [_Need(verb, ban.checks[0].banned(), ban.is_literal) for ban in bans]
            needs = [core for need in needs for core in (_cores(need.choices[0]) if need.is_named else [need])]
        if needs and any(link.startswith(("or", "或", "/")) for link, _ in split(said)):
            needs = [_either(*needs)]
        yield from needs


def _is_loaded(file: str, text: str) -> bool:
    return file.upper() in ("CLAUDE.MD", "AGENTS.MD") or f"@{file}" in text


def _commands(text: str) -> Iterator[_Need]:
    for line in (line.strip("() \\") for line in _CHAINED.split(text[:MAX_SENTENCE].partition("|")[0])):
        program = line.partition(" ")[0]
        is_script = program.endswith((".sh", ".py", ".rb", ".ps1", ".mjs")) and "/" in program
        is_known = program in programs.words("programs") or program in known("everyday_programs") or is_script
        is_line = is_known or program.startswith("./") or (" " in line and not is_file_name(program))
        if is_line and program not in ("cd", "export", "source", "echo") and _LINE.fullmatch(line):
            yield from _cores(line)


def _cores(line: str) -> list[_Need]:
    """A duty to run `uv run ruff check --fix src/` is met by any `ruff check`, and `make a b` is two duties."""
    argv = command_of(line).forms[-1]
    if argv[0] not in programs.table("value_flags"):  # a word after a flag may be its value
        argv = tuple(takewhile(lambda word: not word.startswith("-"), argv)) or argv
    program, words = argv[0], [word for word in shape_of(argv).words if _SUBCOMMAND.fullmatch(word)]
    if program == "make" and words:
        return [_Need("run", (f"make {word}", f"* {word}")) for word in words]
    takes_paths = any(program in things()[kind].commands for kind in _KINDS)
    kept = 0 if takes_paths else 2 if words[:1] in (["run"], ["mod"], ["compose"]) else 1
    return [_Need("run", (" ".join([program, *words[:kept]]),))]


def _is_incidental(line: str) -> bool:
    """In a fence of steps, what only sets up, looks, or is the commit itself."""
    return only_looks(command := command_of(line)) or matches(command, known("no_step"))


def _merged(needs: list[_Need], lexicon: Lexicon) -> list[_Need]:
    """`npm run lint` and `npm run lint:fix` are two ways to do one thing."""
    merged: dict[object, _Need] = {}
    for need in needs:
        key = (need.verb == "run" and need.is_named and _kind(need, lexicon), need.choices[0].partition(" ")[0])
        merged[key if key[0] else need] = _either(merged.get(key, need), need)
    return list(merged.values())


def _kind(need: _Need, lexicon: Lexicon) -> str | None:
    command = command_of(need.choices[0])
    return next((kind for kind in _KINDS if matches(command, lexicon.things[kind].commands)), None)


def _check(when: _When, need: _Need) -> Check | None:
    # A script of all checks may have run it, and the log cannot say.
    scripts = () if need.choices[0].startswith(("git ", "gh ")) else known("check_all")
    runs = (*need.choices, *scripts) if need.verb == "run" else ()
    reads, changes = (need.choices if need.verb == verb else () for verb in ("read", "edit"))
    if reads and when.changed and not when.commands:
        when = _When(edits=when.changed)  # "when you change `db/`, read …"
    paths = when.edits or when.changed
    spared = () if paths != _ANY else known("not_code") if when.only_code else (".claude/",)
    if when.commands or when.edits:
        if runs and when.commands and matches(command_of(runs[0]), (*when.commands, *known("no_step"))):
            return None
        changed = when.changed if when.commands and when.changed != _ANY else ()
        return OrderCheck(
            commands=when.commands,
            paths=when.edits,
            when=changed,
            allowed=spared if when.edits else (),
            first=runs,
            first_read=reads,
            first_change=changes,
        )
    check = TogetherCheck(paths=paths, allowed=spared, then_run=runs, then_change=changes, patterns=when.lines)
    return replace(check, access="create") if when.only_new else check


def _target(need: _Need, check: Check, lexicon: Lexicon) -> Target:
    kind = _kind(need, lexicon) if need.verb == "run" else None
    names = names_of(Object("command" if need.verb == "run" else "path", need.choices[0]), lexicon)
    return Target((check,), names | {THING + name for name in (kind, "checks") if name}, need.is_named, is_duty=True)
