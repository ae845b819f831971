"""A real service's dashboard, for a client of its API or for a real browser."""

import os
import re
from contextlib import contextmanager

import httpx

from serving import service

# The machine may have no network, and a test needs none.
QUIET = ("background-networking", "component-update", "sync", "gpu", "quic")
CHROMIUM_FLAGS = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET)]


class Dashboard(httpx.Client):
    def __init__(self, address, process):
        self.address, self.process = address, process
        self.origin, self.token = address.split("/?token=")
        self.port = self.origin.rpartition(":")[2]
        bearer = {"Authorization": f"Bearer {self.token}"}
        super().__init__(base_url=f"{self.origin}/api", headers=bearer, timeout=60)

    def read(self, path, /, **query):
        response = self.get(path, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def act(self, path, /, **body):
        response = self.post(path, json=body)
        assert response.is_success, response.text
        return response.json()


@contextmanager
def dashboard(lemon, *arguments):
    with service(lemon, *arguments) as process:
        address = re.findall(r"^http://\S+$", (lemon.root / "service.log").read_text(), re.M)[-1]
        with Dashboard(address, process) as client:
            yield client


@contextmanager
def chromium(program, home):
    from playwright.sync_api import sync_playwright

    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS, env=env)
        yield browser
        browser.close()
