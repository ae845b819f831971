"""What a command is for, as far as its own words say."""

import re
from collections.abc import Sequence
from enum import IntEnum, auto

from graphlemon.project.runners import runner_of
from graphlemon.project.shell import Word, program_at


class Purpose(IntEnum):
    """A script that has several purposes counts as the first of them."""

    PUBLISH = auto()
    CONTAINER = auto()
    BROWSER = auto()
    SYSTEM = auto()
    """It installs a package or starts a service of the whole machine."""
    HOOKS = auto()
    """It runs pre-commit, which would fetch its hooks from hosts that the sandbox blocks."""
    AUDIT = auto()
    """Its verdict changes with the day's advisories, and not with the code."""
    BOUND = auto()
    """It does not stand alone, and its script does something that is barred."""
    TEST = auto()
    BUILD = auto()
    """What it makes depends on the source, and later steps may need that."""
    CHECK = auto()
    UNKNOWN = auto()
    INSTALL = auto()
    VARY = auto()
    """It edits tracked files or swaps a dependency, to try the project in another form."""
    PREPARE = auto()
    """Later steps may need what it does, but it proves nothing by itself."""
    CONTEXT = auto()
    """It changes the shell for the rest of its script."""
    NOTHING = auto()


BARRED = (
    Purpose.PUBLISH,
    Purpose.CONTAINER,
    Purpose.BROWSER,
    Purpose.SYSTEM,
    Purpose.HOOKS,
    Purpose.AUDIT,
)
"""No command that does any of these is run as it stands."""


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_NODE = "(?:npm|pnpm|yarn|bun)"
_FLAGS = r"(?: -\S+(?: [^-\s]\S*)??)*?"
_SOURCE_LINTERS = _any_of(
    r"""ruff black isort flake8 pyflakes pycodestyle pydocstyle yapf autopep8 codespell typos
    prettier dprint gofmt gofumpt goimports rustfmt cargo\ fmt clang-format shellcheck shfmt
    yamllint markdownlint\S* actionlint zizmor taplo rubocop standardrb php-cs-fixer phpcs pint"""
    .replace("\\ ", r"\s")
)  # fmt: skip
READS_SOURCE_ALONE = re.compile(rf"{_SOURCE_LINTERS}( |$)")
"""Matches the checks that need no build before them."""
_CHECKERS = _any_of(
    r"""mypy stubtest pyright basedpyright pyrefly pytype ty pylint bandit vulture deptry
    lint-imports slotscheck interrogate check-manifest validate-pyproject doc8 rstcheck djlint
    sphinx-build sphinx-lint sphinx mkdocs eslint oxlint oxfmt biome standard ts-standard xo jshint
    stylelint tsc tsgo vue-tsc svelte-check tsd tstyche attw publint knip cspell size-limit
    golangci-lint staticcheck revive errcheck clang-tidy cppcheck cpplint phpstan psalm rector
    parallel-lint brakeman steep srb sqlfluff"""
)
_BUILDERS = _any_of(
    r"""cmake ninja meson make gmake cc gcc g\+\+ clang clang\+\+ autoreconf autogen\.sh configure
    tsup tsdown tshy unbuild rollup webpack esbuild babel swc microbundle bunchee msgfmt protoc
    maturin pyproject-build build pack mvnw? gradlew?"""
)
# Each is matched against the command from its launcher on, and then from its program on.
_RULES = {
    Purpose.PUBLISH: rf"(?:{_NODE}|uv|poetry|pdm|hatch|flit|cargo|maturin|lerna|changeset|jsr|deno"
    rf"|vsce|gem|docker|git|helm|nuget|dotnet nuget|yarn npm){_FLAGS} (?:publish|push)"
    r"|twine upload|mkdocs gh-deploy|mike deploy|rake release|goreleaser(?! check)"
    r"|(?:mvn|gradle)w?\b.* (?:deploy|release:\w+|publish\w*|sonar\S*)|(?:curl|wget)\b.*codecov.*"
    r"|semantic-release|release-it|gh-pages|pkg-pr-new|codecov|coveralls|goveralls|sonar-scanner"
    r"|gh|glab|aws|gcloud|gsutil|az|kubectl|terraform apply|ansible-playbook|vercel|netlify|heroku"
    r"|fly(?:ctl)?|wrangler pages|serverless|ssh|scp|rsync|eas"
    r"|(?!echo |printf |pytest |for |if )\S+ (?:\S+ )*?(?:publish|deploy|upload)",
    Purpose.CONTAINER: r"docker(?:-compose)?|podman(?:-compose)?|kind|minikube|cross",
    Purpose.BROWSER: r"playwright|cypress|karma|wdio|testcafe",
    Purpose.SYSTEM: r"sudo|apt(?:-get)?|apk|yum|dnf|brew|choco|snap|add-apt-repository|systemctl"
    r"|useradd|adduser|su|chown|dpkg|rpm"
    r"|(?:rm|cp|mv|ln|mkdir|tee) .*(?<!\S)/(?:etc|opt|usr|var)/\S*"
    r"|service|rustup (?:toolchain|component|target|update|install|default|override)",
    Purpose.HOOKS: r"(?:pre[-_]commit|prek) run",
    Purpose.AUDIT: r"pip[-_]audit|safety|govulncheck|trivy|snyk|(?:npm|pnpm|yarn|cargo|composer"
    r"|bundle) (?:audit|outdated|deny)|bundler?-audit",
    Purpose.NOTHING: r"echo|printf|ls|pwd|cat|true|:|which|whoami|date|sleep|nproc|uname|df|tree|jq"
    r"|fi|do|done|esac|for|case|then|else|exit|set|\[\[?|test -\w|test \S+ (?:-\w+|!?=)"
    r"|tee|head|tail"
    r"|command -v|printenv|env$|xargs|find|grep|sort|wc|tr|cut|awk|sed(?! .*-i)"
    r"|\S+ (?:--version|-V)$"
    r"|(?:node|npm|pnpm|yarn|ruby|php) -v$|(?:go|java) (?:-?version|env)|rustc -\w+$|rustup show"
    r"|pip3? (?:list|freeze|show|cache|config|debug)|(?:uv )?python (?:install|pin|list|find)"
    rf"|corepack|npm i.* corepack\S*|deactivate|ensurepip"
    rf"|{_NODE} (?:ls|list|info|why|config|cache|store)|(?:pre-commit|prek) install"
    r"|coverage (?:xml|html|lcov|json|combine|erase|report)|go tool cover|(?:nyc|c8) report"
    r"|git (?!grep|submodule)\S+|venv|virtualenv|uv venv|(?:\.|source) \S*activate|poetry config",
    Purpose.VARY: rf"sed|{_NODE} (?:add|remove|link|up|update|upgrade|version|pkg set)(?!.* -g\b)"
    rf"|(?!.* (?:-\w*g|--global|--no-save)\b){_NODE} (?:install|i)(?: -\S+)* [\w@.]\S*(?<!false)"
    r"|cargo (?:\+\S+ )?(?:update|generate-lockfile)|(?:uv|poetry|pdm) (?:add|lock -U|update)"
    r"|composer (?:require|config|remove)",
    Purpose.INSTALL: rf"(?:uv )?pip3?{_FLAGS} (?:install|sync)|setup\.py (?:install|develop)"
    rf"|(?:uv|poetry|pdm|pipenv|flit){_FLAGS} (?:sync|install)|(?:pipx|uv tool) install"
    rf"|{_NODE}{_FLAGS} (?:ci|install|i|clean-install|add -g|global add)|yarn(?: -\S+)*$"
    r"|go (?:mod download|get|install \S+@\S+)|cargo (?:fetch|install(?! --path))"
    r"|bundler?(?: install| config|$)|gem install|composer (?:install|update)"
    r"|dotnet (?:tool )?restore",
    Purpose.BUILD: r"tsc (?:-b|--build)|(?:vite|next|nuxt|astro|ng|nest|parcel|react-scripts) build"
    r"|(?:go|cargo|dotnet|swift) (?:\+\S+ )?(?:build|generate)|(?:prisma|buf|sqlc) generate"
    rf"|(?:uv|poetry|pdm|hatch|flit) build|setup\.py (?:build\w*|sdist|bdist\w*)|{_BUILDERS}",
    Purpose.CHECK: rf"{_SOURCE_LINTERS}|{_CHECKERS}|go (?:vet|fmt|mod tidy|mod verify)|next lint"
    r"|cargo (?:\+\S+ )?(?:clippy|check|doc)|dotnet format|twine check|composer validate|php -l"
    r"|(?:uv|poetry) (?:lock --check|check)|manage\.py (?:check|makemigrations)|compileall",
    Purpose.PREPARE: r"cp|mv|mkdir|touch|ln|chmod|rm|rimraf|tar|unzip|createdb|psql|mysql"
    r"|manage\.py (?:collectstatic|compilemessages|migrate)|alembic upgrade|prisma (?:migrate|db)"
    r"|(?:rails|rake) db:\S+",
    Purpose.CONTEXT: r"cd|pushd|popd|export|unset|\.|source|\w+=.*|ulimit|shopt",
}
_PATTERNS = {purpose: re.compile(rf"(?:{rule})(?= |$)", re.S) for purpose, rule in _RULES.items()}
_NO_PROGRAM = re.compile(r"-.*|.*=.*|[!{]|if|then|elif|else|do|while|until", re.S)
_OUTRANK_A_RUNNER = (*BARRED, Purpose.NOTHING)

_NAMES = {
    Purpose.PUBLISH: r"deploy|publish|(?<!-)release|upload|bump",
    Purpose.BROWSER: r"e2e|browser",
    Purpose.CHECK: r"lint\w*|types?|typing|type-?check\w*|format\w*|fmt|style|vet|clippy|docs?"
    r"|mypy|flake8|pep8|ruff|tsc|rubocop|phpstan|spell\w*|analy[sz]\w*",
    Purpose.TEST: r"(?:run|unit|py|doc)?(?:tests?|specs?)|coverage|py(?:py)?3[\d.]*|py",
    Purpose.BUILD: r"build|compile\w*|generate\w*|codegen|bundle",
    Purpose.INSTALL: r"install|bootstrap|deps|dependencies|setup|init",
    Purpose.PREPARE: r"dev|v?env|prestart|prepare|migrate",
}


def said(command: Sequence[Word]) -> str:
    """The command from its program on, with no folder or version on that program."""
    program, *arguments = command[program_at(list(command)) :]
    name = program.text if re.match(r"\w+=", program.text) else program.name
    return " ".join([re.sub(r"(?<=\w)(@|==)[\w.]+$", "", name), *(one.text for one in arguments)])


def purpose_of(command: Sequence[Word]) -> Purpose:
    """The purpose of one program's invocation, launchers included."""
    at = program_at(list(command))
    # A launcher may be the program that matters, as in `uv sync` and `yarn install`.
    starts = [n for n, word in enumerate(command[:at]) if not _NO_PROGRAM.fullmatch(word.text)]
    texts = [" ".join([command[n].name, *(x.text for x in command[n + 1 :])]) for n in starts]
    texts.append(said(command))
    found = (purpose for purpose, rule in _PATTERNS.items() if any(map(rule.match, texts)))
    purpose = next(found, Purpose.UNKNOWN)
    if purpose not in _OUTRANK_A_RUNNER and runner_of(list(command[at:])):
        return Purpose.TEST
    return purpose


def purpose_by_name(name: str) -> Purpose:
    """What the name of a script, a target or a step suggests."""
    for purpose, words in _NAMES.items():
        if re.search(rf"(?<![a-z])(?:{words})(?![a-z])", name, re.IGNORECASE):
            return purpose
    return Purpose.CHECK if re.search(r"check|verify|validate", name, re.I) else Purpose.UNKNOWN
