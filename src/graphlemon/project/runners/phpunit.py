"""PHPUnit and Pest, whose JUnit XML the hook in hooks/prepend.php asks for and collects."""

import json
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from graphlemon.project.hooks import Hook
from graphlemon.project.reports import junit
from graphlemon.project.reports.outcomes import Outcome, Report, failure
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks import Commands, Evidence, Stack, Tree, table

_SETTINGS = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
_DATA_SET = re.compile(r' with data set (?:#(\d+)|"(.*)")$', re.S)
_STACK = re.compile(r"^(?:(?:at )?\S+\.php:\d+|(?:---|\+\+\+|@@) .*)$", re.M)
_ID = re.compile(r".*\.php::(\w+)(?:\[.*\])?", re.S)


def _read(text: str) -> Report:
    if roots := junit.documents(text):
        return [outcome for root in roots for outcome in _outcomes(root, "")]
    # After a fatal error PHPUnit writes nothing, and the hook gives the file and the error.
    file, _, error = text.strip().partition("\n")
    first = error.partition("\nStack trace:")[0]  # PHPUnit throws it again, from its own file.
    if thrown := re.search(r"^Uncaught .* in (.+):\d+$", first, re.S):
        file = thrown[1]
    return [failure(file, first, unloaded=True)] if error else None


def _outcomes(suite: Element, file: str) -> Iterator[Outcome]:
    """An inherited test names the file of its method, so that of its class's suite is taken."""
    for child in suite:
        own = file or child.get("file", "").partition("::")[0]  # Pest adds the title.
        if child.tag == "testsuite":
            yield from _outcomes(child, own)
        elif child.tag == "testcase":
            name = _DATA_SET.sub(lambda found: f"[{found[1] or found[2]}]", child.get("name", ""))
            outcome = junit.outcome(f"{own or suite.get('name')}::{name}", [*child], _cause)
            # PHPUnit 9 puts such a case in the place of those whose data provider failed.
            yield outcome._replace(unloaded=name == "Error")


def _cause(failure: Element) -> str:
    """The first line names the test and shows its data, and is left out."""
    return _STACK.sub("", (failure.text or "").partition("\n")[2] or failure.text or "")


async def _detect(tree: Tree) -> Commands:
    package = await tree.data("composer.json", json.loads)
    required = table(package, "require") | table(package, "require-dev")
    if table(package, "scripts").get("test"):
        test = "composer test"
    elif "pestphp/pest" in required:
        test = "vendor/bin/pest"
    elif not tree.files.isdisjoint(_SETTINGS) or any(x.endswith("Test.php") for x in tree.files):
        # Another package may bring it, as Laravel's and Symfony's do.
        installed = any("/" in name for name in table(package, "require-dev"))
        test = "vendor/bin/phpunit" if installed or "phpunit/phpunit" in required else "phpunit"
        if tree.files.isdisjoint(_SETTINGS):
            folder = next((x for x in ("tests", "test") if _has_folder(tree, x)), None)
            if not folder:
                return Commands()
            test += f"{' --bootstrap vendor/autoload.php' * bool(package)} {folder}"
    else:
        return Commands()
    if any("classmap" in table(package, key) for key in ("autoload", "autoload-dev")):
        test = f"composer dump-autoload -q && {test}"  # Set-up is not redone for a new class.
    if "composer.json" not in tree.files:
        return Commands(None, test, Evidence.TEST_FILES_ONLY)
    return Commands("composer install --no-interaction --no-progress", test)


def _has_folder(tree: Tree, folder: str) -> bool:
    return any(path.startswith(f"{folder}/") and path.endswith(".php") for path in tree.files)


RUNNER = Runner(
    name="phpunit",
    recognises=lambda program, arguments: (
        bool(re.fullmatch(r"((simple-)?phpunit|pest|paratest)(\.phar)?", program))
        or (program == "artisan" and arguments[:1] == ["test"])
    ),
    hooks=(
        Hook(
            # An empty entry stands for the folder that PHP reads by default.
            before='export PHP_INI_SCAN_DIR="$PHP_INI_SCAN_DIR:$_hooks/php"',
            files=("php/graphlemon.ini", "php/prepend.php"),
        ),
    ),
    read_hook_file=_read,
    no_tests="No tests executed!",
    cannot_start=r"Could not open input file|Cannot open (bootstrap script|file)",
    narrowing=Narrowing(
        names=lambda test_id: [found[1]] if (found := _ID.fullmatch(test_id)) else [],
        value=lambda names: rf"/::({'|'.join(names)})\b/",
    ),
    guarded=Guarded(
        internals=r"\bnamespace PHPUnit\\",
        test_detection=r"\bPHPUNIT_COMPOSER_INSTALL\b|__PHPUNIT_PHAR__",
    ),
    stack=Stack(
        _detect,
        r"\b(?:php|composer|phpunit|pest)\b",
        priority=16,  # The package.json of a PHP application is for its assets.
        markers=r"composer\.json",
    ),
)
