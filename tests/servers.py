"""Real servers on loopback, which a test can stop and start again."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from programs import program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Postgres:
    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        self.pg_ctl, self.folder = debian[-1] if debian else program("pg_ctl"), folder
        self.port = free_port()
        self.url = f"postgresql://shop@127.0.0.1:{self.port}/postgres"
        self.user = "nobody" if os.getuid() == 0 else None  # It refuses to run as root.
        if self.user:
            shutil.chown(folder, self.user)
        self.control("initdb", "-o", "--no-sync --auth=trust --username=shop --encoding=UTF8")

    def control(self, *args, check=True):
        argv = [self.pg_ctl, "-D", "data", "-l", "log", *args]
        subprocess.run(argv, cwd=self.folder, user=self.user, check=check, capture_output=True)

    def start(self):
        self.control("start", "-o", f"-h 127.0.0.1 -p {self.port} -k ''")

    def stop(self, mode="fast"):
        self.control("stop", "-m", mode, check=False)


@contextmanager
def stopped_postgres():
    with tempfile.TemporaryDirectory() as folder:  # Its user may not enter pytest's folders.
        server = Postgres(folder)
        try:
            yield server
        finally:
            server.stop()


class Temporal:
    def __init__(self, folder):
        self.folder, self.address = folder, f"127.0.0.1:{free_port()}"

    def start(self):
        host, port = self.address.split(":")
        self.process = subprocess.Popen(
            [
                *(program("temporal"), "server", "start-dev", "--headless", "--log-level=never"),
                *("--ip", host, "--port", port, "--db-filename", self.folder / "temporal.db"),
                *("--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000"),
            ],
            env={"HOME": str(self.folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"},
            stdout=subprocess.PIPE,
            text=True,
        )
        assert any(port in line for line in self.process.stdout), "Temporal did not start"

    def stop(self):
        with self.process:
            self.process.kill()
