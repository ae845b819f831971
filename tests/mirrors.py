"""A package mirror on loopback that asks for a login, and packages for it."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "made-up-registry-token-4711"
_LOGINS = (f"Bearer {TOKEN}", "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode())


def wheel(name, source=None):
    info = f"{name}-1.0.dist-info"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(f"{name}.py", source or f"print('{name} is here')\n")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    file = f"{name}-1.0-py3-none-any.whl"
    page = f'<!DOCTYPE html><a href="{file}">{file}</a>'.encode()
    return {f"/simple/{name}/": page, f"/simple/{name}/{file}": content.getvalue()}


def node_package(name, url):
    about = {"name": name, "version": "1.0.0"}
    members = {"package.json": json.dumps(about), "index.js": f"console.log('{name} is here')"}
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for file, text in members.items():
            member = tarfile.TarInfo(f"package/{file}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    path = f"/{name}/-/{name}-1.0.0.tgz"
    dist = {"tarball": url + path, "shasum": hashlib.sha1(content.getvalue()).hexdigest()}
    versions = {"1.0.0": about | {"dist": dist}}
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    listing["time"] = {"1.0.0": "2020-01-01T00:00:00Z"}
    return {f"/{name}": json.dumps(listing).encode(), path: content.getvalue()}


@contextmanager
def mirror():
    """Its `host:port`. It has `private` and `other` for a login, and `public` for anyone."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = "public" in self.path or self.headers["Authorization"] in _LOGINS
            body = pages.get(self.path, b"") if allowed else b""
            self.send_response(200 if body else 404 if allowed else 401)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address, pages = f"127.0.0.1:{server.server_port}", {}
        for name in ("private", "other", "public"):
            pages |= wheel(name) | node_package(name, f"http://{address}")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield address
        finally:
            server.shutdown()
