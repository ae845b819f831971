"""From a format check to the line that writes the same formatting."""

import subprocess
import sys

import pytest

from graphlemon.project.learning.formatters import formatting_line

LINES = {
    "uv run ruff format --check .": "uv run ruff format .",
    "uvx ruff@0.9 format --diff --output-format github src": "uvx ruff@0.9 format src",
    "ruff check --fix --unsafe-fixes src": "ruff check --fix-only --fixable I001 src",
    ".tox/lint/bin/black --check --diff src": ".tox/lint/bin/black src",
    "python -m black -l 100 .": "python -m black -l 100 .",
    "isort --check-only .": "isort .",
    "yapf -dr src": "yapf -i -r src",
    'npx prettier --check "src/**/*.ts"': 'npx prettier --write "src/**/*.ts"',
    "yarn prettier --write .": "yarn prettier --write .",
    "pnpm exec biome format .": "pnpm exec biome format --write .",
    "biome ci --error-on-warnings .": "biome format --write .",
    "cargo fmt --all -- --check": "cargo fmt --all",
    "cargo +nightly fmt --check": "cargo +nightly fmt",
    "gofmt -s -l .": "gofmt -w -s .",
    "dotnet format App.sln --verify-no-changes --severity warn": "dotnet format whitespace App.sln",
    "clang-format-18 --dry-run -Werror $(git ls-files '*.c')": (
        "clang-format-18 -i $(git ls-files '*.c')"
    ),
    "mvn -B -pl core spotless:check verify": "mvn -B -pl core spotless:apply",
    "./gradlew build spotlessCheck": "./gradlew spotlessApply",
    "vendor/bin/php-cs-fixer fix --dry-run --diff": "vendor/bin/php-cs-fixer fix",
    "bundle exec standardrb": "bundle exec standardrb --fix-layout",
    "bundle exec rubocop -A": "bundle exec rubocop --fix-layout",
}
OTHERS = [
    *("", "mypy .", "eslint --fix .", "cargo clippy --fix", "mvn verify", "dotnet format style"),
    *("black --version", "npm run prettier", "pip install black", "black . && rm -r src"),
]


@pytest.mark.parametrize("check", LINES)
def test_a_format_check_becomes_the_line_that_writes(check):
    assert formatting_line(check) == LINES[check]
    assert formatting_line(LINES[check]) == LINES[check]


@pytest.mark.parametrize("line", OTHERS)
def test_nothing_else_does(line):
    assert formatting_line(line) is None


def test_of_ruffs_fixes_only_the_sorting_of_imports_is_made(tmp_path):
    (tmp_path / "ruff.toml").write_text('lint.select = ["F", "I"]\nlint.extend-fixable = ["F"]\n')
    (tmp_path / "a.py").write_text("import sys\nimport os\n")
    line = formatting_line(f"{sys.executable} -m ruff check .")
    subprocess.run(line, shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / "a.py").read_text() == "import os\nimport sys\n"
