"""Mirrors and logins, as found in settings that the test makes up."""

import asyncio
from pathlib import Path

import pytest

from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.registries import config_locations
from graphlemon.jobs.registries.config_locations import project_settings
from graphlemon.jobs.registries.search import find_registries
from graphlemon.settings import Settings
from harness import write_files

TOKEN = "made-up-token-0815"
URL = "https://mirror.example:8443"
LOGIN = f"https://me:{TOKEN}@mirror.example:8443"


@pytest.fixture(autouse=True)
def etc(tmp_path, monkeypatch, clean_environment):
    monkeypatch.setattr(config_locations, "ETC", tmp_path / "etc")
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    return tmp_path / "etc"


def found(project=None, **settings):
    async def read(path):
        return project[path].encode()

    home = Path.home()
    policy = Policy(home / "graphlemon", Settings.model_validate(settings), True, home / "project")
    return find_registries(policy, asyncio.run(project_settings(project or {}, read)))


def given(access):
    return "\n".join([*access.files.values(), *access.grant.variables.values()])


def assert_only_set_up_has_the_token(registries):
    assert list(map(str, registries.mirrors)) == ["mirror.example:8443"]
    assert TOKEN in registries.tokens
    assert TOKEN in given(registries.with_logins)
    assert TOKEN not in given(registries.plain)


FILES = {
    "pip": (".config/pip/pip.conf", f"\ufeff[global]\r\nextra-index-url =\r\n  {LOGIN}/a\r\n"),
    "a token for a user": (".pip/pip.conf", f"index-url: https://{TOKEN}@mirror.example:8443"),
    "uv": (".config/uv/uv.toml", f'index = [{{ url = "{LOGIN}/simple", default = true }}]'),
    "npm": (".npmrc", f"@a:registry={URL}\n//mirror.example:8443/:_authToken={TOKEN}"),
    "npm's older": (
        ".npmrc",
        f"registry={URL}\n_auth = {TOKEN}\ninit-author-url=https://me.example",
    ),
    "yarn 1": (".yarnrc", f'registry "{URL}"\n"//mirror.example:8443/:_authToken" "{TOKEN}"'),
    "berry": (
        ".yarnrc.yml",
        f"npmScopes:\n  a:\n    npmRegistryServer: {URL}\n    npmAuthToken: {TOKEN}",
    ),
    "folded": (".yarnrc.yml", f"npmAuthToken: >-\n  {TOKEN}\nnpmRegistryServer: '{URL}'"),
    "go": (".config/go/env", f"GOPROXY={LOGIN}|https://proxy.golang.org,direct"),
    "cargo": (
        ".cargo/config.toml",
        f'registries.a = {{ index = "sparse+{URL}/", token = "{TOKEN}" }}',
    ),
    "conda": (".condarc", f"channels:\n  - {URL}/t/{TOKEN}/main\n  - conda-forge"),
    "gem": (".gemrc", f":sources:\n- {LOGIN}/"),
    "bundler": (
        ".bundle/config",
        f'BUNDLE_MIRROR__ALL: "{URL}"\nBUNDLE_MIRROR_A__EXAMPLE: "me:{TOKEN}"',
    ),
    "maven": (
        ".m2/settings.xml",
        '<settings xmlns="http://maven.example/1"\n xsi:schemaLocation="http://maven.example/1\n'
        f' https://maven.example/x.xsd">\n<servers><server><password>{TOKEN}</password></server>'
        f"</servers>\n<mirrors><mirror>\n<url>{URL}</url></mirror></mirrors></settings>",
    ),
    "gradle": (".gradle/gradle.properties", f"repoUrl={URL}\nrepoPassword={TOKEN}"),
}


@pytest.mark.parametrize(("name", "text"), FILES.values(), ids=FILES)
def test_a_users_file_names_a_mirror_and_loses_its_login(name, text):
    write_files(Path.home(), {name: f"{text}\n# old = https://me:retired@old.example\n"})
    registries = found()
    assert_only_set_up_has_the_token(registries)
    assert "retired" not in given(registries.plain)
    assert (URL in given(registries.plain)) == (name != ".gradle/gradle.properties")


@pytest.mark.parametrize(
    "variables",
    [
        {"PIP_INDEX_URL": LOGIN},
        {"GOPROXY": f"{LOGIN},direct"},
        {"UV_INDEX": f"a={URL}/simple", "UV_INDEX_A_PASSWORD": TOKEN},
        {"npm_config_registry": URL, "npm_config_//mirror.example:8443/:_authToken": TOKEN},
        {"YARN_NPM_REGISTRY_SERVER": URL, "YARN_NPM_AUTH_IDENT": f"me:{TOKEN}"},
        {"COREPACK_NPM_REGISTRY": URL, "COREPACK_NPM_TOKEN": TOKEN},
        {"CARGO_REGISTRIES_A_INDEX": f"sparse+{URL}/", "CARGO_REGISTRIES_A_TOKEN": TOKEN},
        {"POETRY_REPOSITORIES_A_URL": URL, "POETRY_HTTP_BASIC_A_PASSWORD": TOKEN},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_so_do_variables(monkeypatch, variables):
    others = dict.fromkeys(["PIP_TARGET", "UV_PUBLISH_TOKEN", "NPM_TOKEN"], "unrelated")
    for name, value in (variables | others).items():
        monkeypatch.setenv(name, value)
    registries = found()
    assert_only_set_up_has_the_token(registries)
    assert URL in registries.plain.grant.variables[next(iter(variables))]
    assert "unrelated" not in given(registries.with_logins)


PROJECTS = {
    "web/.npmrc": f"registry={URL}",
    "requirements-dev.txt": f"--extra-index-url {URL}\nx @ https://else.example/x.zip",
    "pyproject.toml": f'[project]\na = "https://else.example"\n[[tool.uv.index]]\nurl = "{URL}"',
    "Pipfile": f'[[source]]\r\nurl = "{URL}"\r\n[packages]\r\nx = "https://else.example"',
    "Gemfile": f'source "{URL}"\ngem "x", git: "https://else.example"',
    "pom.xml": f"<url>https://else.example</url><repositories><url>{URL}</url></repositories>",
    "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=" + URL.replace(":", "\\:"),
    "build.gradle.kts": f'maven {{ url = uri("{URL}") }}\nurl = "https://else.example"',
}


@pytest.mark.parametrize("name", PROJECTS)
def test_of_a_repositorys_urls_only_those_of_registries_count(name):
    registries = found({name: PROJECTS[name], "README.md": "https://else.example"})
    assert (list(map(str, registries.mirrors)), registries.with_logins) == (
        ["mirror.example:8443"],
        None,
    )


def test_the_users_own_commands_and_env_name_mirrors_too():
    setup = "pip install -i http://127.0.0.1:81/simple . && curl https://else.example"
    registries = found(setup=setup, env=[f"GOPROXY={URL}"])
    assert list(map(str, registries.mirrors)) == ["mirror.example:8443", "localhost:81"]


def test_a_variable_that_a_file_names_is_always_set_but_holds_a_login_only_for_set_up(monkeypatch):
    monkeypatch.setenv("WHERE", URL)
    monkeypatch.setenv("PLAIN", TOKEN)
    registries = found({".npmrc": "registry=${WHERE}\n//a/:_authToken=${PLAIN}\n_auth=${UNSET}"})
    assert_only_set_up_has_the_token(registries)
    assert {
        "WHERE": URL,
        "PLAIN": "",
        "UNSET": "",
    }.items() <= registries.plain.grant.variables.items()


def test_of_a_netrc_only_registries_entries_reach_set_up(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", URL)
    netrc = (
        f"machine forge.example password other\nmachine mirror.example login me password {TOKEN}"
    )
    write_files(Path.home(), {".netrc": netrc})
    assert_only_set_up_has_the_token(registries := found())
    assert "other" not in given(registries.with_logins)


def test_a_system_file_with_a_login_is_hidden_and_a_copy_stands_in(etc):
    example = "<!-- <server><password>repopwd</password></server> -->"
    stock = f"<a><proxies>\n</proxies><servers>\n{example}\n</servers></a>"
    write_files(etc, {"maven/settings.xml": stock})
    write_files(etc, {"pip.conf": f"[global]\nindex-url = {LOGIN}", "npmrc": "tag=next"})
    assert_only_set_up_has_the_token(registries := found())
    plain = registries.plain
    assert plain.grant.hidden == (etc / "pip.conf",)
    assert plain.grant.readable == (etc / "npmrc", etc / "maven/settings.xml")
    assert URL in plain.files[f"{plain.path_variables['XDG_CONFIG_DIRS'][-1]}/pip/pip.conf"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".npmrc", "https-proxy=http://out.example:3128\nnoproxy=a"),
        (".config/pip/pip.conf", "[global]\nproxy = http://out.example:3128"),
        (".yarnrc.yml", 'httpsProxy: "http://out.example:3128"'),
        (".cargo/config.toml", '[http]\nproxy = "http://out.example:3128"'),
        (".condarc", "proxy_servers:\n  https: http://out.example:3128\nssl_verify: true"),
    ],
)
def test_a_proxy_is_our_way_out_and_no_mirror(name, text):
    write_files(Path.home(), {name: text})
    registries = found()
    assert (registries.mirrors, registries.plain.grant.proxy) == ((), "http://out.example:3128")
    assert "out.example" not in given(registries.plain)


def test_only_paths_that_installing_needs_are_opened(monkeypatch):
    home = Path.home()
    write_files(home, dict.fromkeys(["wheels/a", "more/a", "c.txt", "ca.pem", "me.pem", "x/a"], ""))
    monkeypatch.setenv("PIP_CONSTRAINT", str(home / "c.txt"))
    lines = ["find-links =", "  ~/wheels", f"  {(home / 'more').as_uri()}", f"  {home}"]
    lines += [f"cert = {home}/ca.pem", f"client-cert = {home}/me.pem", f"cache-dir = {home}/x"]
    write_files(home, {".pip/pip.conf": "\n".join(lines)})
    registries = found()
    opened = {"c.txt", "wheels", "more", "ca.pem"}
    assert {path.name for path in registries.plain.grant.readable} == opened
    assert {path.name for path in registries.with_logins.grant.readable} == {*opened, "me.pem"}
