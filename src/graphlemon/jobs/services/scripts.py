"""How each kind of server is made and started, and what its clients are told.

Each script runs in the server's own folder, with the server's program as `$0`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from graphlemon.settings import Service, ServiceKind

_LOGGED_IN = b"graphlemon: ready"


@dataclass(frozen=True)
class Scripts:
    start: str
    socket: str
    """The Unix socket on which it listens."""
    ready: bytes
    """A regular expression for the line that it prints once it does."""
    make: str = ""
    """It makes the folder `data`, which needs doing only once. Its input is `sql`."""
    sql: str = ""
    arguments: tuple[str, ...] = ()
    """Those of `start`."""


# Docker's image sorts text as American English, and tests' orders depend on that.
_MAKE_POSTGRES = """
initdb() { command initdb -D data -U postgres -A trust -E UTF8 --no-sync --wal-segsize=1 "$@"; }
initdb --locale=en_US.UTF-8 || initdb --locale=C.UTF-8 --locale-provider=icu --icu-locale=en-US \
  || initdb --locale=C
"$0" --single -F -D data -c exit_on_error=on postgres
"""
_START_POSTGRES = """
exec "$0" -D data -F -h '' -k "$PWD" -p 5432 -c full_page_writes=off -c synchronous_commit=off \
  -c dynamic_shared_memory_type=mmap -c lc_messages=C
"""
_MYSQL_OPTIONS = """
options="--no-defaults --datadir=$PWD/data --innodb-flush-log-at-trx-commit=0 --skip-log-bin
  --innodb-doublewrite=0 --innodb-use-native-aio=0 --loose-innodb-log-file-size=16M
  --loose-innodb-redo-log-capacity=16M"
"""
_MAKE_MYSQL = f"""{_MYSQL_OPTIONS}
if "$0" --version | grep -qi mariadb; then
  "$(command -v mariadb-install-db || echo mysql_install_db)" $options --skip-test-db --force \
    --auth-root-authentication-method=normal </dev/null
else
  "$0" $options --initialize-insecure </dev/null
fi
cat >data/start.sql
"""
# MySQL takes a Unix socket for secure, and then fails a client that encrypts its password for TCP.
# Once a user has logged in, their password is checked in another way.
_START_MYSQL = f"""{_MYSQL_OPTIONS}
log_in() {{ mysql --no-defaults --socket="$PWD/socket" --user="$1" --password="$2" -e '' || :; }}
"$0" $options --skip-networking --socket="$PWD/socket" --pid-file="$PWD/pid" --loose-mysqlx=OFF \
  --init-file="$PWD/data/start.sql" --character-set-server=utf8mb4 --secure-file-priv="$PWD" 2>&1 |
while read -r line; do
  echo "$line"
  case $line in *"ready for connections"*)
    {{ log_in root "$1"; log_in "$2" "$3"; }} </dev/null; echo '{_LOGGED_IN.decode()}';;
  esac
done
"""
_START_REDIS = """
exec "$0" --port 0 --unixsocket "$PWD/socket" --save '' --appendonly no --requirepass "$1"
"""


def _postgres(service: Service) -> Scripts:
    """It takes any password, since CI's is often a secret."""
    user, database = _postgres_names(service)
    role, name = ('"' + one.replace('"', '""') + '"' for one in (user, database))
    sql = f"CREATE ROLE {role} SUPERUSER LOGIN CREATEDB CREATEROLE\n" * (user != "postgres")
    is_new = database not in ("postgres", "template1")
    sql += f"CREATE DATABASE {name} OWNER {role}\n" * is_new
    return Scripts(_START_POSTGRES, ".s.PGSQL.5432", b"ready to accept conn", _MAKE_POSTGRES, sql)


def _postgres_names(service: Service) -> tuple[str, str]:
    user = service.user or "postgres"
    return user, service.database or user


def _mysql(service: Service) -> Scripts:
    def text(value: str) -> str:
        return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"

    user, password = service.user or "root", service.password or ""
    of_root = service.root_password or password * (user == "root")
    sql = f"ALTER USER root@localhost IDENTIFIED BY {text(of_root)};\n"
    if user != "root":
        sql += f"CREATE USER {text(user)}@'%' IDENTIFIED BY {text(password)};\n"
        sql += f"GRANT ALL ON *.* TO {text(user)}@'%' WITH GRANT OPTION;\n"
    if service.database:
        sql += f"CREATE DATABASE IF NOT EXISTS `{service.database.replace('`', '``')}`;\n"
    return Scripts(_START_MYSQL, "socket", _LOGGED_IN, _MAKE_MYSQL, sql, (of_root, user, password))


def _redis(service: Service) -> Scripts:
    password = service.password or ""
    return Scripts(_START_REDIS, "socket", b"(?i)ready to accept conn", arguments=(password,))


SCRIPTS: dict[ServiceKind, Callable[[Service], Scripts]] = {
    "postgres": _postgres,
    "mysql": _mysql,
    "redis": _redis,
}


def client_variables(service: Service, port: int) -> dict[str, str]:
    """Those that say where a server is. DATABASE_URL would also tell a project to use it."""
    if service.kind == "postgres":
        user, database = _postgres_names(service)
        return {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": user, "PGDATABASE": database}
    if service.kind == "mysql":
        return {"MYSQL_HOST": "127.0.0.1", "MYSQL_TCP_PORT": str(port)}
    login = f":{quote(service.password, '')}@" if service.password else ""
    return {} if service.optional else {"REDIS_URL": f"redis://{login}127.0.0.1:{port}"}
