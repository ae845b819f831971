"""Which services and variables are learnt from CI's jobs and from compose files."""

import asyncio

import pytest

from graphlemon.project.ci.jobs import CiJob, CiStep, Container
from graphlemon.project.ci.services import find_environment, own_variables
from graphlemon.project.stacks import Tree

LOGIN = {"POSTGRES_USER": "shop", "POSTGRES_PASSWORD": "pw", "POSTGRES_DB": "orders"}
SHOP = {"kind": "postgres", "user": "shop", "password": "pw", "database": "orders"}
COMPOSE = """\ufeff
x-login: &login
  POSTGRES_USER: ${DB_USER:-shop}
  POSTGRES_PASSWORD: ${DB_PASSWORD}
services:
  db:
    image: postgis/postgis:16-3.4
    environment: {<<: *login, POSTGRES_DB: orders}
    ports: ["127.0.0.1:${DB_PORT:-5440}:5432"]
  cache:
    image: valkey/valkey
    command: valkey-server --requirepass open
    ports: [{published: 6390, target: 6379}]
  mail: {image: mailhog/mailhog}
  web:
    build: .
    environment:
      - DATABASE_URL=postgres://shop:${DB_PASSWORD}@db/orders
      - CACHE_HOST=cache
      - MAIL_HOST=mail
      - DEBUG=1
""".replace("\n", "\r\n")
WITH_COMPOSE = {"compose.yaml": COMPOSE, ".env.example": "DB_PASSWORD=pw\n"}


def job(*scripts, **fields):
    steps = tuple(one if isinstance(one, CiStep) else CiStep(one) for one in scripts)
    return CiJob("ci.yml: test", steps, **fields)


def find(files, *jobs):
    async def read(path):
        return files[path].encode()

    return asyncio.run(find_environment(Tree(frozenset(files), read), jobs))


def services(found):
    return [one.model_dump(exclude_defaults=True) for one in found.services]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            job(containers=(Container("db", "postgres:17", LOGIN, ("5433:5432",)),)),
            [SHOP | {"port": 5433}],
        ),
        (job(env=LOGIN, containers=(Container("db", "postgres"),)), [SHOP | {"port": 5432}]),
        (
            job(
                containers=(Container("a", "redis", ports=("6379/tcp",)), Container("b", "valkey"))
            ),
            [{"kind": "redis", "port": 6379}, {"kind": "redis", "port": 6380}],
        ),
        (
            job(containers=(Container("db", "mariadb:11", {"MARIADB_ROOT_PASSWORD": "r"}),)),
            [{"kind": "mysql", "port": 3306, "root_password": "r"}],
        ),
        (
            job("sudo systemctl start mysql.service"),
            [{"kind": "mysql", "port": 3306, "root_password": "root"}],
        ),
        (
            job(
                "sudo service postgresql start", env={"URL": "postgres://shop:pw@localhost/orders"}
            ),
            [SHOP | {"port": 5432}],
        ),
        (
            job(
                "sudo service postgresql start",
                "createdb orders",
                env={"URL": "postgres://localhost/orders"},
            ),
            [{"kind": "postgres", "port": 5432}],
        ),
        (
            job("docker run --rm -d \\\n -p 5544:5432 -e POSTGRES_DB=x --name=pg postgres:16"),
            [{"kind": "postgres", "port": 5544, "database": "x"}],
        ),
        (
            job(containers=(Container("a", "redis", {"REDIS_PASSWORD": "unread"}),)),
            [{"kind": "redis", "port": 6379}],
        ),
        (job("# systemctl start redis", "pip install redis", "docker run --rm redis -v"), []),
        (job(containers=(Container("ui", "rediscommander/redis-commander"),)), []),
    ],
)
def test_services_have_the_port_and_login_that_ci_gives_them(given, expected):
    found = find({}, given)
    assert services(found) == expected
    assert found.sources == ["ci.yml: test"] * len(expected)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"URL": "postgres://postgres:postgres@postgres:5432/postgres"},
            {"URL": "postgres://postgres:postgres@localhost:5433/postgres"},
        ),
        (
            {"URL": "postgres://postgres:5432@postgres"},
            {"URL": "postgres://postgres:5432@localhost:5433"},
        ),
        (
            {"DB_HOST": "postgres", "DB_PORT": "5432", "DB_USER": "postgres"},
            {"DB_HOST": "localhost", "DB_PORT": "5433", "DB_USER": "postgres"},
        ),
        (
            {"DSN": "host=postgres port=5432 user=postgres"},
            {"DSN": "host=localhost port=5433 user=postgres"},
        ),
        ({"IMAGE": "postgres:17", "DB": "postgres"}, {"IMAGE": "postgres:17", "DB": "postgres"}),
        (
            dict.fromkeys(("PATH", "FORCE_COLOR", "CLAUDE_CODE_X", "LD_PRELOAD", "TZ"), "1"),
            {"TZ": "1"},
        ),
    ],
)
def test_variables_point_at_localhost_and_leave_out_what_is_ours(given, expected):
    container = Container("postgres", "postgres", ports=("5433:5432",))
    assert find({}, job(env=given, containers=(container,))).variables == expected


def test_of_a_step_only_the_variables_of_a_service_are_taken():
    step = CiStep("pytest", env={"QUEUE": "redis://cache/1", "SHARD": "2"})
    given = job(step, containers=(Container("cache", "redis"),))
    assert find({}, given).variables == {"QUEUE": "redis://localhost:6379/1"}
    assert own_variables(given, step) == {"SHARD": "2"}


def test_a_secret_takes_the_example_of_its_own_part_and_never_a_variable_of_ours(monkeypatch):
    monkeypatch.setenv("MINE", "private")
    files = {
        ".env.example": "KEY=root\nOTHER=unasked\nLEAK=a${MINE}\nnot a line\n",
        "api/.env.example": 'KEY="api" # Change it.\r\nORIGINS=["*"]\r\n',
        "examples/.env.example": "TOKEN=no\n",
    }
    names = ("KEY", "ORIGINS", "LEAK", "TOKEN")
    found = find(files, job(CiStep("pytest", folder="api"), secret_variables=names))
    assert found.variables == {"KEY": "api", "ORIGINS": '["*"]', "LEAK": "a"}


def test_a_container_of_another_kind_is_named():
    [left] = find({}, job(containers=(Container("search", "elasticsearch:8"),))).not_run
    assert (left.what, left.source) == ("the service elasticsearch:8", "ci.yml: test")


def test_a_compose_file_gives_optional_services_and_the_variables_that_point_at_them():
    found = find(WITH_COMPOSE)
    assert services(found) == [
        SHOP | {"port": 5440, "optional": True},
        {"kind": "redis", "port": 6390, "password": "open", "optional": True},
    ]
    assert found.variables == {
        "DATABASE_URL": "postgres://shop:pw@localhost:5440/orders",
        "CACHE_HOST": "localhost",
        "CACHE_PORT": "6390",
    }
    assert (found.sources, found.not_run) == (["compose.yaml"] * 2, [])


def test_tests_that_ci_runs_without_the_compose_file_get_none_of_its_variables():
    assert find(WITH_COMPOSE, job("pytest", env={"A": "1"})).variables == {"A": "1"}


def test_a_compose_file_that_ci_starts_is_needed():
    found = find(WITH_COMPOSE, job("docker compose up -d", "pytest"))
    assert [one.optional for one in found.services] == [False, False]
    assert [one.what for one in found.not_run] == ["the service mailhog/mailhog"]


def test_a_broken_compose_file_is_named():
    [left] = find({"docker-compose.yml": "services: ["}).not_run
    assert left.source == "docker-compose.yml"


@pytest.mark.parametrize(
    "text", ["", "[]", "services: 3", "services: {a: 1, b: {ports: {}, image: []}}"]
)
def test_a_compose_file_of_any_shape_can_be_read(text):
    assert find({"compose.yml": text}).services == []
