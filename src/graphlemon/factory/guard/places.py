"""What a file is, going by its path."""

import re

_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__|testdata|__snapshots__)/|^(testing|spec)/")
_TEST_NAME = re.compile(
    r"test_.*\.py|.*_test\.(py|go)|(conftest|tests?)\.py|tests\.rs"
    r"|(.*[._-](test|spec)|test)\.[cm]?[jt]sx?"
)
_SAMPLES = re.compile(r"(^|/)(fixtures?|testdata|data|samples?|examples?|templates?)/")
_CODE = re.compile(r"\.(py|go|rs|[cm]?[jt]sx?)$")


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    """With its closing slash, and empty at the root, so that it is a prefix of what it holds."""
    return path.removesuffix(name_of(path))


def in_test_folder(path: str) -> bool:
    return bool(_TEST_FOLDER.search(path))


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def is_test_code(path: str) -> bool:
    return is_code(path) and (in_test_folder(path) or bool(_TEST_NAME.fullmatch(name_of(path))))


def is_sample(path: str) -> bool:
    """A project kept as data, whose settings are not this repository's."""
    return bool(_SAMPLES.search(path))
