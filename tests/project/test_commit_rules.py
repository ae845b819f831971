"""The rules for commit messages: where they are learnt, and that any message then meets them."""

import asyncio
from dataclasses import replace

import pytest

from graphlemon.forge.markdown import inert
from graphlemon.project.commit_rules import USUAL_TYPES, CommitRules
from graphlemon.project.learning.commit_rules import Commit, learn_commit_rules
from graphlemon.project.stacks import Tree
from graphlemon.settings import CommitMessages
from graphlemon.workspace.git import GRAPHLEMON, Identity

ADA = Identity("Ada", "ada@example.com")
SIGNATURE = "Signed-off-by: Ada <ada@example.com>"
CONVENTIONAL, SIGNED = CommitRules(conventional=True), CommitRules(sign_off=True)
LOWER = replace(CONVENTIONAL, subject_case="lower")
COMMITLINT = replace(LOWER, types=USUAL_TYPES, header_length=100, line_length=100)
PRESET = "extends: ['@commitlint/config-conventional']"


def learnt(files, history=(), **own):
    async def read(path):
        return files[path].encode()

    tree = Tree(frozenset(files), read)
    return asyncio.run(learn_commit_rules(tree, history, CommitMessages(**own)))


def workflow(step):
    return f"on: pull_request\njobs:\n  title:\n    steps:\n      - {step}\n"


STATED = [
    ("commitlint.config.js", f"export default {{ {PRESET} }};", COMMITLINT),
    (
        "commitlint.config.ts",
        f"""export default {{ {PRESET}, rules: {{
          // 'scope-empty': [2, 'never'],
          'type-enum': [RuleConfigSeverity.Error, 'always', [
            'feat', // What's new.
            'fix']],
          'header-max-length': [2, 'always', 50], 'body-max-line-length': [0],
          'signed-off-by': [2, 'always', 'Signed-off-by:'],
          'subject-case': [2, 'always', 'sentence-case'] }} }};""",
        CommitRules(True, ("feat", "fix"), subject_case="upper", header_length=50, sign_off=True),
    ),
    (
        ".commitlintrc.yaml",
        f"\ufeff{PRESET}\r\nrules:\r\n  header-max-length:\r\n    - 2\r\n    - always\r\n    - 120",
        replace(COMMITLINT, header_length=120),
    ),
    ("package.json", '{"commitlint": {"extends": "@commitlint/config-conventional"}}', COMMITLINT),
    ("package.json", '{"devDependencies": {"semantic-release": "24"}}', CONVENTIONAL),
    ("pyproject.toml", "[tool.commitizen]\nversion = '1'", CONVENTIONAL),
    ("pyproject.toml", "[tool.commitizen]\nname = 'cz_jira'", CommitRules()),
    (
        ".gitlint",
        "[general]\ncontrib=CC1\nignore=B6\n[title-max-length]\nline-length=50\n",
        CommitRules(no_full_stop=True, header_length=50, line_length=80, sign_off=True),
    ),
    (
        ".pre-commit-config.yaml",
        "repos: [{hooks: [{id: conventional-pre-commit, args: [--scopes, 'a,b', feat, fix]}]}]",
        CommitRules(True, ("feat", "fix"), ("a", "b")),
    ),
    (
        ".github/workflows/title.yml",
        workflow(
            '{uses: amannn/action-semantic-pull-request@v5, with: {types: "feat\\nfix", '
            "requireScope: true, subjectPattern: '^(?![A-Z]).+$'}}"
        ),
        replace(LOWER, types=("feat", "fix"), needs_scope=True),
    ),
    (".github/workflows/a.yml", workflow("uses: wagoid/commitlint-github-action@v6"), COMMITLINT),
    (".github/workflows/a.yml", workflow("uses: tim-actions/dco@master"), SIGNED),
    (".github/workflows/a.yml", workflow("run: pre-commit run"), CommitRules()),
    (".github/dco.yml", "require: {members: false}", SIGNED),
    ("CONTRIBUTING.md", "Follow Conventional\nCommits. It is not hard.", CONVENTIONAL),
    ("docs/contributing.rst", "Use ``git commit -s``.", SIGNED),
    ("CONTRIBUTING.md", "We do not require a Signed-off-by line.", CommitRules()),
    *((name, "[{", CommitRules()) for name in ("package.json", ".commitlintrc", "pyproject.toml")),
]


@pytest.mark.parametrize(("path", "text", "rules"), STATED)
def test_rules_are_learnt_from_what_the_repository_says(path, text, rules):
    assert learnt({path: text}) == replace(rules, sources=(path,) * (rules != CommitRules()))


def test_only_what_most_people_do_is_a_habit():
    typed = [Commit("Ada <a@x>", "fix(cart): round down", SIGNATURE)] * 5
    plain = [Commit("Ada <a@x>", "cart: Round down")] * 5
    bots = [Commit("dependabot[bot] <d@x>", "build: bump a", SIGNATURE)] * 50
    ours = [Commit("Ada <a@x>", "Add a", "Graphlemon-Run: t"), Commit("A", "Add acceptance tests")]
    habits = replace(LOWER, sign_off=True, sources=("recent commits",))
    assert learnt({}, ours * 20 + typed) == habits
    assert learnt({}, bots + plain) == learnt({}, typed + plain) == CommitRules()
    assert learnt({}, typed[:4]) == CommitRules()


def test_the_users_setting_wins_rule_by_rule():
    rules = learnt({".github/dco.yml": "", ".commitlintrc": PRESET}, sign_off=False, types=["fix"])
    assert rules.message("Add tabs", ADA) == "fix: add tabs\n"
    assert rules.summary(ADA) == (
        "conventional commits of the types fix; a small letter first; a first line of up to 100 "
        "characters; other lines of up to 100 (from settings, .commitlintrc, .github/dco.yml)"
    )
    assert learnt({".commitlintrc": PRESET}, conventional=False).title("Add tabs") == "Add tabs"


@pytest.mark.parametrize(
    ("rules", "title", "wanted"),
    [
        (CommitRules(), "Add discount.", "Add discount."),
        (COMMITLINT, "Add discount.", "feat: add discount"),
        (COMMITLINT, "Fix the total", "fix: fix the total"),
        (COMMITLINT, "Add acceptance tests", "test: add acceptance tests"),
        (COMMITLINT, "Amend graphlemon's skills: a", "chore: amend graphlemon's skills: a"),
        (COMMITLINT, "fix(cart)!: round down", "fix(cart)!: round down"),
        (COMMITLINT, "Feature: HTTP retries", "feat: `HTTP` retries"),
        (COMMITLINT, "parser: Accept tabs", "feat(parser): accept tabs"),
        (replace(LOWER, types=("feature", "bugfix")), "fix: a", "bugfix: a"),
        (
            replace(LOWER, types=("feat", "chore")),
            "Add acceptance tests",
            "chore: add acceptance tests",
        ),
        (replace(LOWER, scopes=("api",)), "feat(cart): a", "feat: a"),
        (
            replace(LOWER, scopes=("api", "ui"), needs_scope=True),
            "Tint the UI",
            "feat(ui): tint the UI",
        ),
        (replace(CONVENTIONAL, subject_case="upper"), "feat: add a", "feat: Add a"),
        (replace(LOWER, header_length=20), "Add tabs, commas and more", "feat: add tabs"),
    ],
)
def test_a_title_meets_the_rules(rules, title, wanted):
    assert rules.title(title) == wanted
    assert rules.title(wanted) == wanted


def test_a_pull_requests_title_pings_nobody_and_keeps_its_prefix():
    assert COMMITLINT.title("fix(@a)!: Ask @b", inert) == f"fix(a)!: {inert('ask @b')}"


def test_under_angulars_rules_a_breaking_change_is_named_in_the_body():
    rules = learnt({".commitlintrc": "extends: ['@commitlint/config-angular']"})
    assert rules.message("fix!: drop a", ADA) == "fix: drop a\n\nBREAKING CHANGE: drop a\n"


def test_a_message_keeps_its_words_and_is_signed_off_in_its_one_block_of_trailers():
    rules = CommitRules(header_length=12, line_length=20, sign_off=True)
    message = "Add tabs and commas\n\nThey separate the fields of a row.\n\nGraphlemon-Run: t\n"
    body = "Add tabs and\n\nAdd tabs and commas\n\nThey separate the\nfields of a row.\n\n"
    assert rules.message(message, ADA) == f"{body}Graphlemon-Run: t\n{SIGNATURE}\n"
    assert rules.message(message, GRAPHLEMON) == f"{body}Graphlemon-Run: t\n"
    assert CommitRules().message(message, ADA) == message
