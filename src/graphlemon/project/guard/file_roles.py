"""What a file is, going by its path."""

import re

_PARSED = {
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "kotlin": "kt kts",
    "ruby": "rb",
    "c_sharp": "cs",
    "php": "php",
    "c": "c",
    "cpp": "cc cpp cxx c++ h hh hpp hxx",
}
_LANGUAGES = {ending: name for name, endings in _PARSED.items() for ending in endings.split()}
_OTHER_CODE = re.compile(
    r"py|sh|bash|zsh|fish|bats|ps1|p[lm]|t|phpt|swift|mm?|scala|groovy|clj[sc]?|exs?|erl|gleam|lua"
    r"|dart|hs|ml|elm|fsx?|vb|[rR]|jl|zig|nim|cr|cu|sol|tcl|el|vim|coffee|feature|robot"
)
_DOCUMENT = re.compile(r"json\w*|ya?ml|toml|xml|html?|[ct]sv|txt|md|rst|snap|ambr|pyc|png|out|log")
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|Tests|__tests__|testdata|__snapshots__|unit_?tests?|step_definitions"
    r"|[\w.]+(\.Test|\.Specs|Tests)|src/(\w+Test|test[A-Z]\w*))/|^(testing|spec|t)/"
)
# Below these, Maven, Gradle, Rails and Laravel keep only the product, whatever it is called.
_PRODUCT_FOLDER = re.compile(r"(^|/)src/(\w+M|m)ain/(java|kotlin|scala|groovy)/|^app/.*\.(rb|php)$")
_CERTAIN_NAME = re.compile(
    r"test_.*\.py|.*_test\.(py|go)|(conftest|tests?)\.py|tests\.rs"
    r"|(.*[._-](test|spec|cy)|test)\.[cm]?[jt]sx?|.*\.(bats|phpt|feature|robot)|(test_.*|.*[_-]test)\.(ba)?sh"
)
_LIKELY_NAME = re.compile(
    r"(?!.*\.(py|go|rs|[cm]?[jt]sx?)$)"
    r"((test[_-]|tst_|Test[A-Z0-9]).*|.*([._-](test|unittest|spec)|Tests?|TestCase|[a-z0-9]IT)"
    r"|.*Spec(?=\.(kt|groovy|scala|swift))|(.*[._-])?tests?(?=\.(c|cc|cpp|cxx|rb|php)$))\.\w+"
)
_TESTS_SOMETHING = re.compile(
    r"(?i:assert|junit|testng|kotest|[xn]unit|phpunit|minitest|rspec|gtest|catch2|doctest|xctest)"
    r"|[@\[](Test|Fact|Theory|cfg\(test)|\bTestCase\b|\b(EXPECT_|TEST|REQUIRE|CHECK)\w*\("
    r"|\b(expect|main) ?\(|\b(describe|it|test)[ (]['\"]|\b(raise|abort)\b.* unless |\bdef test_"
)
_SAMPLES = re.compile(r"(^|/)(fixtures?|testdata|data|samples?|examples?|templates?)/")
SNAPSHOTS = (".snap", ".ambr")
_NOT_DATA = re.compile(r"README.*|.*requirements.*\.(txt|in)|\.git\w+|.*\.(pyc|lock)")


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    """The folder with its closing slash, and empty at the root, so that it is a prefix of paths."""
    return path.removesuffix(name_of(path))


def _ending(path: str) -> str:
    return name_of(path).rpartition(".")[2] if "." in name_of(path) else ""


def language_of(path: str) -> str | None:
    """The name of the file's grammar, if there is one."""
    return _LANGUAGES.get(_ending(path))


def in_test_folder(path: str) -> bool:
    tests, product = _TEST_FOLDER.search(path), _PRODUCT_FOLDER.search(path)
    return bool(tests and not (product and product.start() < tests.start()))


def is_code(path: str) -> bool:
    return bool(language_of(path) or _OTHER_CODE.fullmatch(_ending(path)))


def is_namesake(path: str, text: str) -> bool:
    """Whether this is product code that is only named like a test, such as SpeedTest.java."""
    return is_test_code(path) and not (_is_certain(path) or _TESTS_SOMETHING.search(text))


def _is_certain(path: str) -> bool:
    return in_test_folder(path) or bool(_CERTAIN_NAME.fullmatch(name_of(path)))


def _has_test_name(path: str) -> bool:
    return any(pattern.fullmatch(name_of(path)) for pattern in (_CERTAIN_NAME, _LIKELY_NAME))


def is_test_code(path: str) -> bool:
    if is_code(path):
        return _is_certain(path) or (_has_test_name(path) and not _PRODUCT_FOLDER.search(path))
    if not _has_test_name(path):
        return False
    # A file such as tests/orders_test.sql is a test in a language that is not listed here.
    return in_test_folder(path) and not is_sample(path) and not _DOCUMENT.fullmatch(_ending(path))


def is_sample(path: str) -> bool:
    """Whether the file is in a project kept as data, whose settings are not this repository's."""
    return bool(_SAMPLES.search(path))


def _is_sample_source(path: str) -> bool:
    """Whether a test reads this code as data. In some languages it would be imported instead."""
    is_kept_as_data = re.search(r"(?i)(^|/)(fixtures?|testdata|golden|expected|resources)/", path)
    is_imported = re.search(r"\.(py|go|rs|[cm]?[jt]sx?)$", path)
    return bool(is_kept_as_data and not is_imported and not _has_test_name(path))


def is_test_data(path: str) -> bool:
    is_source = (is_code(path) or is_test_code(path)) and not _is_sample_source(path)
    is_data = not is_source and not _NOT_DATA.fullmatch(name_of(path))
    return is_data and (in_test_folder(path) or path.endswith(SNAPSHOTS))
