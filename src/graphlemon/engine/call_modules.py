"""Where the module of `call: module:function` lies. Looking runs none of its code."""

import re
import symtable
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from graphlemon.bounded_reads import read_text
from graphlemon.errors import did_you_mean
from graphlemon.graph.data import MAX_OUTPUT_BYTES

# With any of these, a module's text does not tell which names it has.
_DYNAMIC = re.compile(r"import\s+\*|__getattr__|\b(globals|vars|exec|setattr)\(|sys\.modules")


def is_beside_manifest(target: str, folder: Path | None) -> bool:
    """Whether the module is taken from the manifest's folder, and not from what is installed.

    A subfolder that only shares its name with an installed module does not hide that module.
    """
    top = re.split("[.:]", target)[0]
    # A second copy of our own modules would not work with the engine that is running.
    if folder is None or target.startswith("graphlemon."):
        return False
    if not (spec := PathFinder.find_spec(top, [str(folder)])):
        return False
    is_file = spec.submodule_search_locations is None
    is_installed = top in sys.modules or find_spec(top) is not None
    return is_file or not is_installed or _missing_under(spec, target) is None


def missing(target: str, folder: Path | None) -> str | None:
    """Why the function cannot be found, with the fix. None if it may well be there."""
    module = target.partition(":")[0]
    top = module.partition(".")[0]
    if is_beside_manifest(target, folder):
        return _missing_under(PathFinder.find_spec(top, [str(folder)]), target)
    if module in sys.modules:
        return None  # Such as the caller's `__main__`, which may have no file to read.
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    return _missing_under(spec, target)


def _missing_under(spec: ModuleSpec | None, target: str) -> str | None:
    """`spec` is that of the first part of the module's name."""
    module, _, function = target.partition(":")
    for part in module.split(".")[1:]:
        if spec and spec.submodule_search_locations is None:
            return None  # A module can still provide one, as `os` does `os.path`.
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    # A folder with no __init__.py has no origin, and holds no function.
    if spec is None or spec.origin is None:
        return f"there is no module '{module}'. Put it beside the manifest, or install it"
    return _lacks(Path(spec.origin), function.partition(".")[0])


def _lacks(file: Path, function: str) -> str | None:
    if file.suffix != ".py":
        return None
    try:
        source = read_text(file, MAX_OUTPUT_BYTES, errors="replace")
        symbols = symtable.symtable(source, str(file), "exec").get_symbols()
    except (OSError, SyntaxError, ValueError) as error:
        return f"{file} cannot be imported: {error}. Mend it"
    names = [symbol.get_name() for symbol in symbols]
    if function in names or _DYNAMIC.search(source):
        return None
    return f"{file} has no function '{function}'.{did_you_mean(function, names) or ' Define it'}"
