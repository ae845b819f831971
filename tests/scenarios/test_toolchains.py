"""A task that needs a new dependency, with commands found unaided and the real package tools.

Each registry is a local one, which only the user's own configuration of that tool names.
"""

import json
import os
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from harness import write_files
from process.sandboxes import require_sandbox
from programs import toolchain
from shop import DONE, PASS, small, votes

pytestmark = pytest.mark.slow

# Read on import: in the HOME of a test, rustup would find no toolchain.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
REQUIREMENT = {"id": "R1", "proof": "test", "text": "greet(name) is loud, by the package loud."}


def writes(files):
    return [{"write": path, "content": text} for path, text in files.items()]


def add_greet(lemon, held_out, command, test, agents):
    """Runs the task, and gives the tests that the baseline and the last suite gate saw pass."""
    require_sandbox()
    coverage = {
        "files": list(held_out),
        "command": command,
        "tests": [{"requirement": "R1", "ids": [test]}],
    }
    nodes = {
        "planner@1/:draw": small(title="Add greet", requirements=[REQUIREMENT]),
        "planner@1/benchmark": [*writes(held_out), {"answer": coverage}],
        "validator@*/review": PASS,
        **agents,
    }
    scripted = lemon.script({"nodes": nodes, "forbid": {"coder@*": ["ZEBEDEE", *held_out]}})
    ran = lemon("do", "Add greet, using loud.", "--id", "t", "--json", *scripted)
    assert (ran.code, ran["result"] and ran["result"]["not_verified"]) == (0, []), ran
    suites = [path for path in ran.nodes if path.endswith(("baseline/suite", "/suite/tests"))]
    before, *_, after = (ran.nodes[path]["output"]["tests"] for path in suites)
    assert {*before.values(), *after.values()} == {"passed"}
    return sorted(before), sorted(after.keys() - before.keys())


def delivered(lemon):
    return lemon.git("diff", "--name-only", "main", "graphlemon/t").split()


def zipped(file, members):
    file.parent.mkdir(parents=True)
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)


@pytest.fixture
def registry(tmp_path):
    return tmp_path / "registry"


@pytest.fixture
def registry_url(registry):
    handler = partial(SimpleHTTPRequestHandler, directory=registry)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_python_gets_its_first_dependency_from_the_index_in_pips_settings(
    lemon, registry, registry_url
):
    wheel = {
        "loud.py": "up = str.upper\n",
        "loud-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: loud\nVersion: 1.0\n",
        "loud-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "loud-1.0.dist-info/RECORD": "",
    }
    zipped(registry / "loud/loud-1.0-py3-none-any.whl", wheel)
    write_files(Path.home(), {".config/pip/pip.conf": f"[global]\nindex-url = {registry_url}\n"})
    test = (
        "import unittest\n\nimport app\n\n\nclass T(unittest.TestCase):\n"
        "    def test_{}(self):\n        self.assertEqual(app.{})\n"
    ).format
    lemon.repository({"app.py": "NAME = 'app'\n", "test_app.py": test("name", "NAME, 'app'")})
    code = "import loud\n\nNAME = 'app'\ngreet = loud.up\n"
    new = "test_acceptance.T.test_greet"
    seen = add_greet(
        lemon,
        {"test_acceptance.py": test("greet", "greet('zebedee'), 'ZEBEDEE'")},
        "python3 -m unittest test_acceptance",
        new,
        {
            "coder@1/writer": [
                *writes({"app.py": code, "requirements.txt": "loud==1.0\n"}),
                DONE | {"expect": ["pip install -q -r requirements.txt"]},
            ]
        },
    )
    assert seen == (["test_app.T.test_name"], ["test_more.T.test_greet"])
    assert delivered(lemon) == ["app.py", "requirements.txt", "test_more.py"]


def test_node_is_not_delivered_until_a_fixer_has_put_the_dependency_in_the_lock(lemon, registry):
    toolchain("npm")
    loud = {"name": "loud", "version": "1.0.0"}
    write_files(
        registry,
        {"package.json": json.dumps(loud), "index.js": "exports.up = (s) => s.toUpperCase();\n"},
    )
    with tarfile.open(lemon.folder / "loud.tgz", "w:gz") as archive:
        archive.add(registry, "package")
    write_files(Path.home(), {".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n"})
    test = (
        "const app = require('./app');\n"
        "require('node:test')('{}', () => require('node:assert').equal(app.{}));\n"
    ).format
    package = {"name": "app", "scripts": {"test": "node --test"}}
    lock = {"name": "app", "lockfileVersion": 3, "packages": {"": {"name": "app"}}}
    lemon.repository(
        {
            "package.json": json.dumps(package),
            "package-lock.json": json.dumps(lock),
            "app.js": "exports.name = 'app';\n",
            "app.test.js": test("has a name", "name, 'app'"),
        }
    )
    change = {
        "app.js": "exports.name = 'app';\nexports.greet = require('loud').up;\n",
        "package.json": json.dumps(package | {"dependencies": {"loud": "file:loud.tgz"}}),
    }
    mend = '[ "$(npm config get offline)" = true ] && npm install && npm test'
    # Until greet exists, Node calls its import a SyntaxError, and reports the file alone.
    held_out = (
        "import assert from 'node:assert';\nimport test from 'node:test';\n"
        "import { greet } from './app.js';\n"
        "test('greets', () => assert.equal(greet('zebedee'), 'ZEBEDEE'));\n"
    )
    seen = add_greet(
        lemon,
        {"accept.test.mjs": held_out},
        "node --test accept.test.mjs",
        "greets",
        {
            "coder@1/writer": [*writes(change), DONE],
            "jury@1/*": votes("code_defect", "The lock is stale.", expect=["Missing: loud"]),
            "coder@2/fixer": [{"bash": mend, "expect": ["`npm ci` exited with 1"]}, DONE],
        },
    )
    assert seen == (["has a name"], ["greets"])
    assert delivered(lemon) == ["accept.test.mjs", "app.js", "package-lock.json", "package.json"]


@pytest.mark.parametrize("script", ["jest", "vitest --globals", "mocha --reporter spec"])
def test_nodes_other_runners_are_found_and_read_test_by_test(lemon, script):
    old, new = "test/app.test.js > app > has a name", "test/loud.test.js > app > greets"
    if script.startswith("mocha"):
        old, new = "app has a name", "app greets"
    toolchain(script.split()[0])
    write_files(Path.home(), {".npmrc": "offline=true\nupdate-notifier=false\n"})
    test = (
        "const app = require('../{}');\n"
        "describe('app', () => {{ it('{}', () => require('node:assert').equal(app.{})); }});\n"
    ).format
    lemon.repository(
        {
            "package.json": json.dumps({"name": "app", "scripts": {"test": script}}),
            "app.js": "exports.name = 'app';\n",
            "test/app.test.js": test("app", "has a name", "name, 'app'"),
        }
    )
    change = {"greet.js": "exports.greet = (name) => name.toUpperCase();\n"}
    seen = add_greet(
        lemon,
        # Until its module exists this file does not load, and no runner names its test.
        {"test/loud.test.js": test("greet", "greets", "greet('zebedee'), 'ZEBEDEE'")},
        "npm test -- test/loud.test.js",
        new,
        {"coder@1/writer": [*writes(change), DONE]},
    )
    assert seen == ([old], [new])
    assert delivered(lemon) == ["greet.js", "test/loud.test.js"]


def test_go_follows_the_proxy_and_the_tags_that_the_user_chose(lemon, registry, monkeypatch):
    toolchain("go")
    module, versions = "module example.com/loud\n", registry / "example.com/loud/@v"
    source = 'package loud\n\nimport "strings"\n\nvar Up = strings.ToUpper\n'
    inside = "example.com/loud@v1.0.0/"
    zipped(versions / "v1.0.0.zip", {inside + "go.mod": module, inside + "loud.go": source})
    write_files(
        versions, {"list": "v1.0.0\n", "v1.0.0.mod": module, "v1.0.0.info": '{"Version":"v1.0.0"}'}
    )
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path.home() / "settings"))
    write_files(Path.home(), {"settings/go/env": "GOSUMDB=off\nGOFLAGS=-tags=extra\n"})
    monkeypatch.setenv("GOPROXY", registry.as_uri())
    test = 'package app\n\nimport "testing"\n\nfunc Test%s(t *testing.T) { if %s { t.Fail() } }\n'
    lemon.repository(
        {
            "go.mod": "module example.com/app\n\ngo 1.19\n",
            "app.go": 'package app\n\nconst Name = "app"\n',
            "app_test.go": "//go:build extra\n\n" + test % ("Name", 'Name != "app"'),
        }
    )
    code = 'package app\n\nimport "example.com/loud"\n\nvar Greet = loud.Up\n'
    seen = add_greet(
        lemon,
        {"acceptance_test.go": test % ("Greet", 'Greet("zebedee") != "ZEBEDEE"')},
        "go test -run TestGreet ./...",
        "TestGreet",
        {"coder@1/writer": [*writes({"greet.go": code}), {"bash": "go mod tidy"}, DONE]},
    )
    assert seen == (["example.com/app::TestName"], ["example.com/app::TestGreet"])
    assert delivered(lemon) == ["go.mod", "go.sum", "greet.go", "more_test.go"]


def test_rust_gets_a_crate_from_the_source_in_cargos_settings(lemon, registry):
    toolchain("cargo")
    (Path.home() / ".rustup").symlink_to(RUSTUP_HOME)
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'.format
    crate = {
        "Cargo.toml": manifest("loud"),
        "src/lib.rs": "pub fn up(text: &str) -> String { text.to_uppercase() }\n",
        ".cargo-checksum.json": '{"files": {}}',
    }
    write_files(registry / "loud", crate)
    source = f'source.crates-io.replace-with = "local"\nsource.local.directory = "{registry}"\n'
    write_files(Path.home(), {".cargo/config.toml": source})
    library = "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n"
    lemon.repository(
        {
            ".gitignore": "/target\n",
            "Cargo.toml": manifest("app"),
            "Cargo.lock": 'version = 3\n\n[[package]]\nname = "app"\nversion = "1.0.0"\n',
            "src/lib.rs": library,
        }
    )
    change = {
        "Cargo.toml": manifest("app") + '\n[dependencies]\nloud = "1"\n',
        "src/lib.rs": "pub use loud::up as greet;\n\n" + library,
    }
    held_out = '#[test]\nfn greets() { assert_eq!(app::greet("zebedee"), "ZEBEDEE"); }\n'
    seen = add_greet(
        lemon,
        {"tests/acceptance.rs": held_out},
        "cargo test --test acceptance",
        "tests/acceptance.rs::greets",
        {"coder@1/writer": [*writes(change), {"bash": "cargo build"}, DONE]},
    )
    assert seen == (["adds"], ["tests/more.rs::greets"])
    assert delivered(lemon) == ["Cargo.lock", "Cargo.toml", "src/lib.rs", "tests/more.rs"]
