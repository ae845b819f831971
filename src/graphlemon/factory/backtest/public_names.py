"""The names that a commit's code introduces, and that its tests use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from graphlemon.factory.backtest.changed_files import ChangedFile, ChangedFiles, is_product_code
from graphlemon.project.guard.file_roles import is_code
from graphlemon.project.symbols.records import Call, Definition, Use, reach_by_name
from graphlemon.workspace import Store

_DOTTED = re.compile(r"[\w./:@-]+")
_OPTION = re.compile(r"(?<![\w-])--[A-Za-z][\w-]+")
_SETTING = re.compile(r"(?m)^\W*([A-Za-z][\w.-]*)\W? *[=:]")
_KEY = re.compile(r"[A-Za-z][\w. -]{1,40}")
_STRING_OR_COMMENT = re.compile(r"""(?s:"{3}.*?"{3})|"[^"\n]*"|'[^'\n]*'|(?:#|//|-- ).*""")
_STANDS_FOR_FOLDER = ("__init__", "index", "mod", "lib")
_KINDS = {
    "function": ("a function in", "a method of"),
    "type": ("a type in", "a type within"),
    "value": ("a value in", "an attribute of"),
    "import": ("a name in", "a name in"),
    "export": ("exported by", "exported by"),
}


@dataclass
class Names:
    public: dict[str, str] = field(default_factory=dict)
    """By a sentence that says where to find it, each name."""
    private: list[str] = field(default_factory=list)


@dataclass
class _Needs:
    """What the new lines of the tests use."""

    uses: list[Use] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    options: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)
    sources: set[tuple[str, str]] = field(default_factory=set)
    """Each name in the whole of the tests, with what it is taken from."""


async def public_names(store: Store, parent: str, files: ChangedFiles) -> Names:
    needs, names = _needs(files.tests), Names()
    old_names = {one.name for file in files.code for one in file.before.definitions}
    for file, one in _needed_definitions(files.code, needs):
        if one.reach == "public":
            names.public[_described(file, one, needs)] = one.name
        # An object of an older class may be what the tests take it from.
        elif not one.owner or not (
            one.name in old_names or await _is_known(store, parent, one.name)
        ):
            names.private.append(one.name)
    for file in files.code:
        names.public |= dict(_new_parameters(file, needs))
        module = _module(file.path)
        if not file.old and file.new and _is_imported(short := _short(module), needs):
            if reach_by_name(short) == "private":
                names.private.append(module)
            elif not any(f"`{module}`" in one for one in names.public):
                names.public[f"`{module}`, a module"] = module
    said = set(re.findall(r"[\w-]+", " ".join(names.public)))
    for name, sentence in _keys_and_options(files.code, needs).items():
        if name not in said and not await _is_known(store, parent, name):
            names.public[sentence] = name
    for name, file in _unparsed_names(files).items():
        if name not in said and not await _lines_with(store, parent, name):
            if reach_by_name(name) == "private":
                names.private.append(name)
            else:
                names.public[f"`{name}`, a name in `{_module(file.path)}`"] = name
    return names


def _unparsed_names(files: ChangedFiles) -> dict[str, ChangedFile]:
    """Where either cannot be parsed, the words that new code and new tests have in common."""

    def words(file: ChangedFile) -> list[str]:
        code = _STRING_OR_COMMENT.sub("", "\n".join(file.added_lines))
        return re.findall(r"\b[^\W\d]\w{2,}", code)

    return {
        name: file
        for file in files.code
        for test in files.tests
        if is_code(test.path) and not (file.is_parsed and test.is_parsed)
        for name in sorted({*words(file)} & {*words(test)} - {*re.findall(r"\w+", file.old)})
        if not file.is_parsed or any(name == one.name for one in file.after.definitions)
    }


def _needs(tests: list[ChangedFile]) -> _Needs:
    needs = _Needs()
    for file in tests:
        read = file.after
        needs.sources |= {(one.name, one.of) for one in read.uses}
        for one in read.uses:
            is_own = one.how == "bare" and not one.of and one.name in read.bound
            if one.line in file.added and not is_own:
                needs.uses.append(one)
        needs.calls += [one for one in read.calls if not file.added.isdisjoint(one.lines)]
        texts = [one.value for one in read.texts if not file.added.isdisjoint(one.lines)]
        # A file that is not code, such as a sample of settings, is one long string.
        for text in texts if file.is_parsed else ["\n".join(file.added_lines)]:
            needs.options.update(_OPTION.findall(text))
            needs.strings.update([text, *_SETTING.findall(text)])
            if _DOTTED.fullmatch(text) and len(parts := re.findall(r"[\w-]+", text)) > 1:
                pairs = list(zip(parts[1:], parts, strict=False))  # A path to import or to patch.
                needs.uses += [Use(name, 0, "bare", of) for name, of in pairs]
                needs.sources.update(pairs)
            elif text.startswith("./"):
                needs.uses.append(Use(text[2:], 0, "bare", "."))
            elif text.isidentifier() and reach_by_name(text) == "private":
                needs.uses.append(Use(text, 0, "member"))
    return needs


def _module(path: str) -> str:
    file = PurePosixPath(path).with_suffix("")
    if path.endswith(".go") or (file.name in _STANDS_FOR_FOLDER and file.parent.name):
        file = file.parent
    if path.endswith(".py"):
        return str(file).rpartition("src/")[2].replace("/", ".")
    return "the top package" if str(file) in (".", "src") else str(file)


def _short(module: str) -> str:
    return re.split(r"[./]", module)[-1]


def _is_imported(module: str, needs: _Needs) -> bool:
    return any(one.name == module and one.how == "bare" and one.of for one in needs.uses)


def _needed_definitions(
    code: list[ChangedFile], needs: _Needs
) -> Iterator[tuple[ChangedFile, Definition]]:
    new: dict[str, list[tuple[ChangedFile, Definition]]] = {}
    known = {(bool(x.owner), x.name, x.reach) for file in code for x in file.before.definitions}
    made = {x.name for file in code for x in file.after.definitions if x.kind != "import"}
    modules = {of for _, of in needs.sources} - made
    for file in code:
        old = {(one.owner, one.name, one.reach) for one in file.before.definitions}
        for one in file.after.definitions:
            key, is_import = (one.owner, one.name, one.reach), one.kind == "import"
            is_old = key in old or (is_import and one.name in modules)
            if is_old or one.reach == "none" or not _is_used(file, one, needs):
                continue
            # A name that was only moved, or is only imported, may not be sought here at all.
            is_elsewhere = is_import or (bool(one.owner), *key[1:]) in known
            if one.kind == "export" or not is_elsewhere or _is_sought(file, one, needs):
                new.setdefault(one.name, []).append((file, one))
                old.add(key)
    for places in new.values():
        defined = next((one for _, one in places if one.kind != "import" and not one.owner), None)
        for file, one in [place for place in places if _is_sought(*place, needs)] or places:
            yield file, defined if defined and one.kind == "import" else one


def _is_sought(file: ChangedFile, one: Definition, needs: _Needs) -> bool:
    """Whether the tests name its owner, or take it from its module."""
    if one.owner:
        return any(name == one.owner for name, _ in needs.sources)
    return (one.name, _short(_module(file.path))) in needs.sources


def _is_used(file: ChangedFile, one: Definition, needs: _Needs) -> bool:
    uses = [use for use in needs.uses if use.name == one.name]
    if one.owner:
        is_field = one.kind == "value" and not file.path.endswith(".py")
        return any(x.how == "member" or (x.how == "key" and is_field) for x in uses)
    if one.reach == "private" and not one.name.startswith("_"):
        return any(use.how == "bare" for use in uses)
    return any(use.how in ("bare", "member") for use in uses)


def _described(file: ChangedFile, one: Definition, needs: _Needs) -> str:
    given = _given(one, needs)
    is_called = one.kind in ("function", "type") and any(x.name == one.name for x in needs.calls)
    shown = f"{one.name}({', '.join(given)})" if is_called and (given or not one.parameters) else ""
    home = _home(file, one, needs)
    return f"`{shown or one.name}`, {_KINDS[one.kind][bool(one.owner)]} {home}"


def _home(file: ChangedFile, one: Definition, needs: _Needs) -> str:
    """An owner that is new, and that the tests do not name, is the solution's own affair."""
    module = _module(file.path)
    is_old = any(one.owner in (x.name, x.owner) for x in file.before.definitions)
    is_told = (is_old and reach_by_name(one.owner) == "public") or _is_sought(file, one, needs)
    if one.owner and not is_told:
        return f"an object from `{module.partition('._')[0]}`"
    module = module if " " in module else f"`{module}`"
    return f"`{one.owner}` in {module}" if one.owner else module


def _given(function: Definition, needs: _Needs) -> list[str]:
    """The parameters that the tests pass, in their order. Keywords end in `=`."""
    calls = [one for one in needs.calls if one.name == function.name]
    placed = []
    for name in function.parameters[: max((one.positional for one in calls), default=0)]:
        placed += [name] * (name != "*")
        if name.startswith("*"):
            break
    keywords = {name for one in calls for name in one.keywords}.difference(placed)
    return [*placed, *(f"{name}=" for name in function.parameters if name in keywords)]


def _new_parameters(file: ChangedFile, needs: _Needs) -> Iterator[tuple[str, str]]:
    old: dict[tuple[str, str], list[Definition]] = {}  # A name may have overloads.
    for one in file.before.definitions:
        if one.kind != "import":
            old.setdefault((one.owner, one.name), []).append(one)
    for one in file.after.definitions:
        if not (before := old.get((one.owner, one.name))) or one in before or one.reach == "none":
            continue
        known = {name for x in before for name in x.parameters}
        keywords = {name for x in needs.calls if x.name == one.name for name in x.keywords}
        is_longer = len(one.parameters) > max(len(x.parameters) for x in before)
        for at, given in enumerate(_given(one, needs)):
            name = given.removesuffix("=")
            if name not in known and (name in keywords or is_longer):
                what = "a parameter" if given != name else f"parameter {at + 1}"
                home = f"{'of' if one.owner else 'in'} {_home(file, one, needs)}"
                yield f"`{name}`, {what} of `{one.name}` {home}", name


def _keys_and_options(code: list[ChangedFile], needs: _Needs) -> dict[str, str]:
    """Those that the changed files did not have. Another file may have had them."""
    texts = {one.value for file in code for one in file.after.texts}
    uses = {(one.name, one.how) for file in code for one in file.after.uses}
    defined = [one for file in code for one in file.after.definitions]
    parameters = {name for one in defined for name in one.parameters}
    # Only Python tells a map's keys from an object's attributes.
    properties = {
        x.name for f in code if not f.path.endswith(".py") for x in f.after.uses if x.how != "key"
    }
    filled = {x.name for file in code for x in file.after.uses if x.how == "key" and not x.of}
    members = {(x.name, x.of) for file in code for x in file.after.uses if x.how == "member"}
    looked_up = {name for name, how in uses if how == "lookup"}
    found = {name: f"`{name}`, a key or setting" for name in sorted(looked_up & needs.strings)}
    for one in needs.uses:
        if one.how == "key" and one.name in looked_up | parameters | properties:
            what = f"a keyword of `{one.of}`" if one.of else "a key or setting"
            found[one.name] = f"`{one.name}`, {what}"
        elif one.how != "bare" and one.name in filled:
            found.setdefault(one.name, f"`{one.name}`, a key or setting")
        elif one.of[:1].isupper() and (one.name, one.of) in members:  # Using it may create it.
            found[one.name] = f"`{one.name}`, an attribute of `{one.of}`"
    found = {name: sentence for name, sentence in found.items() if _KEY.fullmatch(name)}
    written = {x for text in texts for x in _OPTION.findall(text)}
    derived = {x.replace("_", "-") for x in {*texts, *parameters, *(x.name for x in defined)}}
    for option in sorted(needs.options):
        is_derived = option[2:] in derived and not any(option[2:] in x.old for x in code)
        if option in written or is_derived:
            found[option] = f"`{option}`, a command-line option"
    old = {x.name for file in code for x in file.before.uses}
    old |= {x.value for file in code for x in file.before.texts}
    return {name: sentence for name, sentence in found.items() if name not in old}


async def _lines_with(store: Store, parent: str, name: str) -> list[tuple[str, str]]:
    """Each line of the parent that has this word, after its file."""
    search = ("grep", "-IFwz", "-e", name, parent, "--")
    found = (await store.git.output(*search, ok=(0, 1))).decode(errors="replace")
    return re.findall(r"(?m)^\w+:([^\0\n]*)\0(.*)", found)


async def _is_known(store: Store, parent: str, name: str) -> bool:
    """Whether the parent's code has this as a key, an attribute or an option, and not as prose."""
    word = re.escape(name)
    as_code = re.compile(rf"""[.'"]{word}\b|\b{word}(=|: |\()""")
    for path, line in await _lines_with(store, parent, name):
        if is_product_code(path) and as_code.search(line) and not re.match(r"\s*(#|//|/?\*)", line):
            return True
    return False
