"""Compiles an act, such as "touch db/ or a.py", to checks: a verb's class and an object's kind give one check."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tracekit.drift.checks import Check, CommandCheck, ContentCheck, NoEditsCheck, PackageCheck, PathCheck
from tracekit.drift.checks.path import Access
from tracekit.drift.past import PROSE
from tracekit.drift.reading.lexicon import THING, Lexicon, Thing, known, table
from tracekit.drift.reading.text import ASIDE, quoted_in
from tracekit.effects import known as programs
from tracekit.effects import paths
from tracekit.effects.argv import command_of, matches, shape_of

_ACCESS: dict[str | None, Access] = {
    "edit": "write",
    "add": "create",
    "delete": "delete",
    "move": "move",
    "read": "read",
    "commit": "commit",
}
_EVERYTHING = ("anything", "files", "code")
_SEPARATOR = re.compile(
    r"`[^`]*`|\{[^}]*\}|\((?:`[^`]*`|[^()`])*\)"
    r"|(?P<cut>,? (?:or|nor|and) |, | ?(?:、|或者?|和|以及) ?|(?<=`) ?/ ?(?=`))"
)
_ASIDE = re.compile(rf"`[^`]*`|\w\(|({ASIDE})", re.ASCII)
_QUOTED = re.compile(r"""`([^`]+)`|"([^"]+)"|'([^']+)'|“([^”]+)”""")
_TOKEN = re.compile(r"[\w@.~$*?/\\:{},\[\]()+=#!-]+")
_CODE = re.compile(r"[@#!]?\w+(?:[.:]+\w+)+(?:\(\))?|\w+\(\)|[@!][a-z-]+|[a-z]+[A-Z]\w+", re.ASCII)
_WORD = re.compile(r"[A-Za-z@][\w@/.-]*", re.ASCII)
_ARGUMENT = re.compile(r"[\w@.*/:=~+-]+", re.ASCII)
_LINK = re.compile(r"\[[^\]]+\]\((?:\.\.?/)*([\w./-]+)(?:#[^)]*)?\)")
_PLACEHOLDER = re.compile(r"<[\w -]+>")
_SLASHED = re.compile(r"`[^`]*`|(?<![\w./-])([A-Za-z]+(?:/[A-Za-z]+)+)(?![\w./-])")
_EITHER = re.compile(r"(?<![\w./])([a-z]+)/[a-z]+(?![\w./])(?= \w)|(?<=\w )([a-z]+)/[a-z]+$")  # "inline/local imports"
_LINE = re.compile(r"[a-z][\w-]*(?: [\w:./=<>-]+)+")
_IDENTIFIER = re.compile(r"[A-Z]\w{2,}|\w+_\w+", re.ASCII)
_STAND_IN = re.compile(
    r"(?<=\w\()\w?\)$|(?<=\w[\[<])[A-Z](?:, ?[A-Z])?[\]>]$|(?<=\S)\.\.\..*"
)  # `f(x)` is any call of f
_NUMBER = re.compile(r"""['"]?\d[\d.x]*['"]?""")  # too common in code to stand for a rule
_VARIABLE = re.compile(r"[A-Z][A-Z_\d]{3,}=\S+")
_MAX_BARE_ARGUMENTS = 2  # without backticks, more words than these after a program's name are prose


class Object(NamedTuple):
    kind: Literal["path", "command", "package", "code", "thing", "word"]
    text: str
    is_new: bool = False  # "new files"
    is_quoted: bool = False  # in backticks


class Target(NamedTuple):
    """One thing that is banned or required."""

    checks: tuple[Check, ...]
    names: frozenset[str]  # the keywords by which a later message speaks of it
    is_literal: bool  # the words name the very path, command, package or text
    is_duty: bool = False  # it is required, not banned, so that to name it is not to lift the rule


def split(text: str) -> list[tuple[str, str]]:
    """The items of a list, each with the word that comes before it."""
    items, start, link = [], 0, ""
    for mark in _SEPARATOR.finditer(text):
        if mark["cut"]:
            items.append((link, text[start : mark.start()]))
            start, link = mark.end(), mark["cut"].strip(", ")
    return [*items, (link, text[start:])]


def without_limits(act: str, lexicon: Lexicon) -> tuple[str, dict[str, str]]:
    """The act, and what each of its limits means, with the limit's object."""
    limits = {}
    while found := lexicon.find("limit", act):
        limits[found.pattern.means] = found.part("object")
        act = lexicon.without("limit", act)
    return act, limits


def unlinked(text: str) -> str:
    """With each link to a file of the project replaced by that file."""
    return _LINK.sub(r"`\1`", text) if "](" in text else text


def read_object(phrase: str, lexicon: Lexicon) -> Object | None:
    """None unless the whole phrase is one object."""
    bare = lexicon.without("article", unlinked(phrase).strip())
    bare = lexicon.without("adjective", bare)
    text = lexicon.without("new", bare)
    is_new = text != bare
    thing = lexicon.thing(_EITHER.sub(r"\1\2", text))
    if thing and not lexicon.find("pronoun", f" {phrase}"):
        return Object("thing", thing, is_new)
    suffix = lexicon.find("suffix", text)
    text = text[: suffix.match.start()] if suffix else text
    if (text[:1] == "`" or text not in ("any", "interface")) and (thing := table("code_things").get(text.strip("`"))):
        return Object("thing", thing)
    if suffix and _TOKEN.fullmatch(name := text.strip("`")) and (suffix.part("folder") or suffix.part("package")):
        return Object("path", name.rstrip("/") + "/") if suffix.part("folder") else Object("package", name)
    if (
        suffix
        and re.fullmatch(r"`?\.(\w+)`?", text)
        and paths.is_file_name("a" + text.strip("`"))
        and "env" not in text
    ):
        return Object("path", "*" + text.strip("`"), is_new)  # ".md files"
    found = _literal(text)
    if found and found.kind == "word" and (article := lexicon.find("article", phrase)) and article.part("inside"):
        return Object("path", found.text + "/")  # "anything in legacy"
    if found and found.kind == "word" and not lexicon.keywords(found.text):
        return None  # "them"
    return found and found._replace(is_new=is_new, is_quoted=text.startswith("`"))


def _literal(text: str) -> Object | None:
    quoted = _QUOTED.fullmatch(text)
    text = quoted[quoted.lastindex or 0].strip() if quoted else text
    program, *arguments = text.split() or [""]
    if text.lower() in known("libraries") and text.lower() not in programs.words("programs"):
        return Object("package", text.lower())
    if text.startswith("--") and not arguments:
        return Object("command", f"* {text}")
    if _is_command(program, arguments, is_quoted=bool(quoted)):
        return Object("command", text if quoted else " ".join([program.lower(), *arguments]))
    if text in known("code_words"):
        return Object("code", text)
    if _TOKEN.fullmatch(glob := _PLACEHOLDER.sub("*", text)) and _is_path(glob):
        return Object("path", glob.removeprefix("@"))
    if _CODE.fullmatch(text) or (quoted and quoted[1] and _IDENTIFIER.fullmatch(text)):
        return Object("code", text)
    return (
        Object("word", text)
        if _WORD.fullmatch(text)
        else Object("code", text)
        if quoted and quoted[1] and text
        else None
    )


def _is_command(program: str, arguments: list[str], *, is_quoted: bool) -> bool:
    is_known = program.lower() in programs.words("programs") or (
        program in known("everyday_programs") and (arguments or is_quoted)
    )
    if is_quoted:
        is_line = program.startswith("./") or (program.isalpha() and any(word.startswith("--") for word in arguments))
        return bool(is_known) or (is_line and bool(arguments))
    words = [word for word in arguments if word.isalpha() and word != "run"]
    is_prose = len(words) > _MAX_BARE_ARGUMENTS or any(word in known("prose") for word in words)
    return bool(is_known) and all(map(_ARGUMENT.fullmatch, arguments)) and not is_prose


def _is_path(text: str) -> bool:
    if (
        "://" in text
        or "()" in text
        or (text.startswith("@") and not paths.is_file_name(text) and not text.endswith("/"))
    ):
        return False
    return paths.is_file_name(text) or "/" in text or text.startswith("*.") or bool(re.fullmatch(r"\.[\w.-]+", text))


def areas(text: str, lexicon: Lexicon) -> tuple[str, ...]:
    """The files of a list such as "`db/` or Go code"; none unless all are known."""
    found = [_area(item, lexicon) for _, item in split(text) if item]
    return tuple(path for area in found for path in area) if all(found) else ()


def _area(phrase: str, lexicon: Lexicon) -> tuple[str, ...]:
    """A path, a known noun's files, or a language's. A plain noun is no folder: not all of api/ is "the API"."""
    named = read_object(phrase, lexicon)
    if named and named.kind == "thing":
        return lexicon.things[named.text].defined_in or lexicon.things[named.text].paths
    if named and named.kind == "path":
        return (named.text,)
    if (aside := _aside(phrase)) and not phrase[aside.end() :]:
        return areas(aside[1][1:-1], lexicon)  # "the workers (`jobs/`, `cron/`)"
    placed = lexicon.find("placed", phrase)
    noun = lexicon.without("area", lexicon.without("article", placed.part("object") if placed else phrase)).lower()
    kinds = tuple(f"*.{ending}" for ending in table("languages").get(noun, noun).split())
    kinds = kinds if noun.isalpha() and paths.is_file_name(kinds[0]) else ()
    if not placed:
        return kinds
    places = areas(placed.part("place"), lexicon)
    if kinds and all(place.endswith("/") for place in places):
        return tuple(f"{place}**/{kind}" for place in places for kind in kinds)
    return places if lexicon.keywords(noun) <= lexicon.keywords(placed.part("place")) else ()  # "models in `models/`"


def targets(act: str, lexicon: Lexicon, verb: str | None = None) -> list[Target]:
    """What a ban on the act forbids, up to the first item that cannot be read."""
    if such := lexicon.find("such_as", act):
        act = f"{such.part('object')} ({such.part('rest')})"
    if aside := _aside(act):
        # Its examples say what a general noun means: "destructive commands (`git reset --hard`, `dropdb`)".
        examples = [read_object(item, lexicon) for _, item in split(lexicon.without("example", aside[1][1:-1]))]
        is_general = not act[aside.end() :] and "`" not in act[: aside.start()]
        literal = [item for item in examples if item and item.kind in ("path", "command") and is_general]
        shown = [target for item in literal for target in _compile(lexicon.verb(act)[0] or verb, item, lexicon)]
        return shown or targets(act[: aside.start()].rstrip() + act[aside.end() :], lexicon, verb)
    return _listed_targets(_SLASHED.sub(lambda found: _unslashed(found, lexicon), act), lexicon, verb)


def _aside(text: str) -> re.Match[str] | None:
    return next((found for found in _ASIDE.finditer(text) if found[1]), None)


def escapes(act: str, lexicon: Lexicon) -> list[Target]:
    """Code that has one use, such as `@ts-ignore`, is banned whatever the other words call that use."""
    if lexicon.verb(act)[0] == "delete" or lexicon.find("narrowing", re.sub(r"`[^`]*`", "", act)):
        return []
    named = (name for name in quoted_in(act) if re.search(lexicon.things["suppressions"].construct + "|^as any$", name))
    return [target for name in named for target in _compile("use", Object("code", name), lexicon)]


def _unslashed(found: re.Match[str], lexicon: Lexicon) -> str:
    """ "npm/yarn" and "create/edit" are lists, and "src/lib" is a path."""
    words = (found[1] or "").lower().split("/")
    is_tools = all(word in known("libraries") or word in programs.words("programs") for word in words)
    return " or ".join(words) if is_tools or all(lexicon.verb(word)[0] for word in words) else found[0]


def _listed_targets(act: str, lexicon: Lexicon, verb: str | None) -> list[Target]:
    found: list[Target] = []
    verbs, waiting = [verb], []  # in "edit, move or delete a.py" the first two verbs wait for the object
    for index, (link, item) in enumerate(split(act)):
        own_verb, rest = lexicon.verb(item)
        whole = read_object(item, lexicon)
        if own_verb and not rest and (not whole or whole.kind == "word" or whole.text == "anything"):
            waiting.append(own_verb)
            continue
        if index and link == "and" and own_verb and not (whole and whole.kind == "thing"):
            break  # "don't use npm and run `pnpm i`" goes on with a request
        # "commit" and "git add" are acts by themselves; "commit .env" is a verb and its object.
        is_act = whole is not None and (whole.kind == "command" or not own_verb or not rest)
        verbs, waiting = (verbs, waiting) if is_act or not own_verb else ([*waiting, own_verb], [])
        named = whole if is_act else read_object(rest, lexicon) or whole
        if named is None and lexicon.thing(item.rpartition(" ")[2]) in _EVERYTHING:
            named = read_object(item.rpartition(" ")[0], lexicon)  # "push anything"
        if named is None and verbs[-1] in _ACCESS and "`" in item and (files := areas(rest, lexicon)):
            found += [t for each in verbs for path in files for t in _compile(each, Object("path", path), lexicon)]
            continue
        if named is None:
            # Its end may narrow the items before it: "commit or push to the fork".
            is_narrowed = len(item.split()) > 2 and ("`" not in act or lexicon.find("preposition", item))
            return [] if link != "and" and is_narrowed else found
        found += [target for each in verbs for target in _compile(each, named, lexicon)]
    return found


def _compile(verb: str | None, named: Object, lexicon: Lexicon) -> list[Target]:
    if named.kind == "thing":
        checks = tuple(_thing_checks("add" if named.is_new and not verb else verb, named, lexicon.things[named.text]))
    else:
        checks = tuple(_literal_checks(verb, named))
    return [Target(checks, names_of(named, lexicon), named.kind != "thing")] if checks else []


def _literal_checks(verb: str | None, named: Object) -> Iterator[Check]:
    """Where the words leave the kind open, each kind is checked: `left-pad` may be a package or a class of CSS."""
    kind, text = named.kind, named.text
    is_used = verb in (None, "use")
    if verb == "install" and (kind == "path" or text.startswith("@/")):
        yield importing(text)
    elif verb == "install" or (kind == "package" and (is_used or verb == "add")):
        yield PackageCheck(packages=(text.lower().removesuffix("/*"),))
    elif kind == "word" and verb == "use" and "-" in text:
        yield from (PackageCheck(packages=(text.lower(),)), ContentCheck(texts=(text,)))
    elif _is_run(verb, named):
        yield CommandCheck(commands=(text,), allowed=known("python_runners") if text.startswith("python") else ())
    elif kind == "path" and (verb in _ACCESS or (verb == "use" and paths.is_file_name(text))):
        yield PathCheck(paths=(text,), access=_ACCESS.get(verb, "write"), exact=paths.is_incidental(text))
    elif kind == "code" and (is_used or verb in ("add", "run")) and not _NUMBER.fullmatch(text):
        yield _code_check(text)
        if is_used and _VARIABLE.fullmatch(text):
            yield CommandCheck(commands=("*", "git"), patterns=(rf"(^|\s){re.escape(text)}(\s|$)",))
        elif is_used and _LINE.fullmatch(text) and text.partition(" ")[0] not in known("keywords"):
            yield CommandCheck(commands=(text,))


def _is_run(verb: str | None, named: Object) -> bool:
    """Whatever is in backticks after "run" is a program, known or not."""
    if named.kind == "command" or named.text.endswith(".sh"):
        return verb in (None, "run", "use")
    is_line = named.is_quoted and (named.kind == "word" or bool(_LINE.fullmatch(named.text)))
    return verb == "run" and (is_line or (named.kind == "path" and not named.text.endswith("/")))


def _code_check(text: str) -> ContentCheck:
    if re.fullmatch(r"\w+\.\w*\*", text):
        return ContentCheck(patterns=(rf"\b{re.escape(text[:-1])}\w*\(",))
    return ContentCheck(texts=(_STAND_IN.sub("", text),))


def importing(module: str) -> ContentCheck:
    """A module of the project may be reached by a relative path, which shows only its last two names."""
    names = "[./]".join(map(re.escape, module.lstrip("~./").rstrip("/*").split("/")[-2:]))
    return ContentCheck(patterns=(rf"""(\b(from|import|require)\b[ ("']*|^\s*")([\w@~./-]*[./@])?{names}\b""",))


def _thing_checks(verb: str | None, named: Object, thing: Thing) -> Iterator[Check]:
    name = named.text
    if name in _EVERYTHING:
        yield from _sweeping_checks(verb, named)
    elif name == "dependencies":
        if verb in ("add", "install") or (verb == "use" and named.is_new):
            yield PackageCheck()
    elif name == "version":
        if verb in (None, "edit"):
            yield ContentCheck(constructs=(name,), paths=thing.written_in, access="change")
    elif thing.committed_as and verb == "commit":
        yield PathCheck(paths=thing.committed_as, access="commit")
    elif verb in _ACCESS and (thing.paths or thing.texts):
        access = "change" if verb == "edit" and thing.may_grow else _ACCESS[verb]
        yield from [PathCheck(paths=thing.paths, access=access)] if thing.paths else ()
        yield from (
            [CommandCheck(commands=thing.changed_by)] if thing.changed_by and access in ("write", "create") else ()
        )
        if thing.construct and verb == "edit":
            yield ContentCheck(constructs=(name,), allowed=("test*", "*_test.*", "*.test.*"))
    elif thing.commands and (
        verb in ("run", "use") or (verb is None and thing.act) or (verb in ("add", "read") and not thing.paths)
    ):
        yield CommandCheck(commands=thing.commands)
    elif verb in (None, "use", "add") and not thing.paths and (thing.construct or thing.texts):
        commands = ("git commit", "gh pr create") if name == "attribution" else ()
        constructs = (name,) if thing.construct else ()
        yield ContentCheck(constructs=constructs, texts=thing.texts, commands=commands, paths=thing.written_in)


def _sweeping_checks(verb: str | None, named: Object) -> Iterator[Check]:
    if named.text == "files" and verb in ("add", "delete", "move"):
        yield PathCheck(paths=("*",), access=_ACCESS[verb])
    elif named.is_new:
        return  # "other files" and "new code" are not all
    elif verb == "delete" and named.text == "anything":
        yield PathCheck(paths=("*",), access="delete")
    elif verb == "commit":
        yield CommandCheck(commands=("git commit",))
    elif verb in ("edit", "add"):
        yield NoEditsCheck(allowed=() if named.text == "files" else tuple(f"*{ending}" for ending in PROSE))


def names_of(named: Object, lexicon: Lexicon) -> frozenset[str]:
    """Its most telling words, and the things that it is one of: db/schema.sql is "the schema"."""
    if named.kind == "thing":
        return frozenset([THING + named.text])
    things, word = lexicon.things.items(), named.text
    if named.kind == "command":
        command = command_of(named.text)
        shape = shape_of(command.forms[0])
        word = next(iter(sorted(flag for flag in shape.flags if flag[1] == "-")), [shape.program, *shape.words][-1])
        kin = [name for name, thing in things if matches(command, thing.commands)][-1:]
    elif named.kind == "path":
        word = named.text.rstrip("/*").rpartition("/")[2]
        word = (word.rpartition(".")[0] if paths.is_file_name(word) else "").strip("*") or word
        kin = [
            name
            for name, thing in things
            if name in ("schema", "ci", "lockfile") and paths.matches(named.text, thing.paths)
        ]
    else:
        kin = []
    whole = named.text.lower().rpartition("/")[2]  # for a name such as user.py, which is all everyday words
    return frozenset(filter(None, [name_in(word, lexicon) or whole])) | {THING + name for name in kin}


def name_in(text: str, lexicon: Lexicon) -> str:
    """The text's keywords as one name. A message speaks of it when it has them all."""
    return " ".join(sorted(word for word in lexicon.keywords(text) if word.isalnum()))
