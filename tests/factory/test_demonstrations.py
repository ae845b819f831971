"""The same command, or the same page, before a change and after it."""

import struct
import zlib
from base64 import b64encode
from pathlib import Path

import httpx
import pytest

import shop
from dashboard import chromium, dashboard
from graphlemon.factory.artifacts import Prd
from graphlemon.factory.demonstration_results import Seen, doubt_about
from graphlemon.factory.demonstrations.reading import read
from graphlemon.factory.outputs import Planned
from graphlemon.factory.stations.person import _in_brief, _powers
from graphlemon.redaction import Secrets
from programs import program
from shop import PRD

SECRET = "sk-4f9a81c2d7e6b305"
CALL = {"title": "A call", "command": "shop total"}


def png(width=1, padding=0):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes(width + 1))
    parts = header, b"tEXt" + b"a\0" + b"b" * padding, pixels, b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))


def seen(folder, stdout="", code=0, timed_out=False, **reports):
    texts = [f"{name}\n{text}" for name, text in reports.items()]
    ran = {"code": code, "stdout": stdout, "stderr": "", "timed_out": timed_out, "reports": texts}
    return read(ran, 90, Secrets([SECRET]).hide, folder)


@pytest.mark.parametrize(
    ("plan", "objection"),
    [
        ({}, None),
        ({"demonstrations": [CALL] * 3}, None),
        ({"demonstrations": [CALL] * 4}, "Keep the 3"),
        ({"demonstrations": [CALL | {"command": " \n"}]}, "has no `command`"),
        ({"demonstrations": [CALL], "bug_has_example": True}, "`bug_example`"),
        ({"demonstrations": [CALL | {"bug_example": True}], "bug_has_example": True}, None),
        ({"demonstrations": [CALL | {"page": "http://localhost:8123/a?b=c:d"}]}, None),
        ({"demonstrations": [CALL | {"page": "$TMPDIR/site/index.html"}]}, None),
        ({"demonstrations": [CALL | {"page": "localhost:8123"}]}, "cannot be a `page`"),
        ({"demonstrations": [CALL | {"page": "http://localhost.invalid"}]}, "cannot be a `page`"),
        ({"demonstrations": [CALL | {"page": "/cart"}]}, "cannot be a `page`"),
    ],
)
def test_a_plan_is_held_to_the_rules_of_demonstrations(plan, objection):
    found = list(Prd.model_validate(PRD | plan).objections())
    assert [objection in one for one in found] == [True] * bool(objection)


def test_an_approval_covers_only_the_demonstrations_that_it_was_shown():
    call, page = (
        Prd.model_validate(PRD | {"demonstrations": [one]})
        for one in (CALL, CALL | {"page": "index.html"})
    )
    assert _powers(Prd.model_validate(PRD)) < _powers(call)
    assert not _powers(page) <= _powers(call)
    question = _in_brief(Planned.model_construct(), page)
    assert "Demonstration (shop total, then open index.html): A call" in question


WORKS, FAILS = Seen(code=0, output="3"), Seen(code=1, output="line 7")
HANGS = Seen(code=124, output="", trouble="does not end")


def pictured(path, output="Cart"):
    return Seen(code=0, output=output, screenshot=path)


@pytest.mark.parametrize(
    ("before", "after", "doubt"),
    [
        (FAILS, WORKS, ""),
        (HANGS, WORKS, ""),
        (Seen(code=1, output="3"), WORKS, ""),
        (WORKS, WORKS, "It shows the same before and after the change."),
        (WORKS, FAILS, "It fails after the change, and did not before."),
        (FAILS, Seen(code=1, output="line 9"), "It fails after the change, as it did before."),
        (HANGS, HANGS, "After the change, it does not end."),
        (pictured("/a/1.png"), pictured("/a/2.png"), ""),
        (pictured("/a/1.png"), pictured("/b/1.png", "Basket"), "It shows the same"),
        (pictured("/a/1.png"), WORKS, "After the change, it gives no screenshot."),
        (WORKS, None, ""),
        (FAILS, None, "It fails."),
        (HANGS, None, "It does not end."),
    ],
)
def test_what_shows_nothing_or_shows_harm_is_doubted(before, after, doubt):
    found = doubt_about(before, after)
    assert found.startswith(doubt)
    assert bool(found) == bool(doubt)


@pytest.mark.parametrize(
    ("printed", "output"),
    [
        ("  a\n\nb \n", "  a\n\nb "),
        ("/w/1/shop/a.py in /w/1", "shop/a.py in ."),
        ("/private/t/x9/out /t/x9 /w/1/home/.rc", "$TMPDIR/out $TMPDIR ~/.rc"),
        (f"\x1b[2Jkey={SECRET}", "\\x1b[2Jkey=[hidden]"),
        ("a\n" * 500 + "b\n" * 500, "a\n" * 30 + "…" + "\nb" * 30),
        ("a" * 1995 + SECRET + "b" * 9000, "a" * 1995 + "[hidd\n…\n" + "b" * 2000),
    ],
    ids=["layout", "worktree", "other folders", "codes and secrets", "many lines", "a long line"],
)
def test_output_is_made_fit_to_compare_and_to_show(tmp_path, printed, output):
    assert seen(tmp_path, printed, folders="/w/1\n/t/x9\n/w/1/home\n\n").output == output


@pytest.mark.parametrize(
    ("ran", "trouble"),
    [
        ({"code": 124, "timed_out": True}, "does not end"),
        ({"code": 127}, "calls a program that is not found"),
        ({"stdout": "sh: 1: shop: not found\n"}, "calls a program that is not found"),
        ({"stdout": "sh: shop: command not found\n"}, "calls a program that is not found"),
        ({"stdout": "cart 7: not found\n", "code": 1}, ""),
    ],
)
def test_a_hang_and_a_missing_program_are_told_from_a_failure(tmp_path, ran, trouble):
    assert seen(tmp_path, **ran).trouble == trouble


def test_with_no_browser_a_page_is_its_text(tmp_path):
    page = "<![odd]><style>p {}</style><h1>Your <b>cart</b></h1><tr><td>Tea<td>3 &euro;<script>x"
    fine, broken = (seen(tmp_path, "log", page=page, status=status) for status in ("200", "500"))
    missing = "(There is no screenshot, since no browser was found.)"
    assert fine == Seen(code=0, output=f"{missing}\nYour cart\nTea 3 €")
    assert broken == Seen(code=1, output=f"{missing}\nHTTP 500\nYour cart\nTea 3 €\nlog")


@pytest.mark.parametrize(
    ("picture", "page", "why"),
    [
        (b"<svg onload='alert(1)'/>", "Cart", "no PNG"),
        (png()[:-4], "Cart", "no PNG"),
        (png(width=50_000), "Cart", "no PNG"),
        (png(padding=2**22), "Cart", "no PNG"),
        (png(), f"<input value={SECRET}>", "holds a secret"),
        (png(), f"<b>{SECRET[:5]}</b>{SECRET[5:]}", "holds a secret"),
    ],
    ids=["no picture", "cut short", "too wide", "too large", "a secret", "a secret in parts"],
)
def test_only_a_small_png_of_a_page_with_no_secret_is_kept(tmp_path, picture, page, why):
    refused = seen(tmp_path, page=page, screenshot=b64encode(picture).decode())
    assert (refused.screenshot, list(tmp_path.iterdir())) == (None, [])
    assert why in refused.output
    kept = seen(tmp_path, page="Cart", screenshot=b64encode(png()).decode())
    assert Path(kept.screenshot).read_bytes() == png()


SERVER = """\
from http.server import BaseHTTPRequestHandler, HTTPServer

from shop import prices


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        price = prices.discount(200, 10) if hasattr(prices, "discount") else 200
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<h1>Tea</h1><script>document.write({price})</script>".encode())


HTTPServer(("127.0.0.1", 8123), Shop).serve_forever()
"""
SHOWN = [
    {
        "title": "A discount",
        "command": 'python -c \'print("It is"); from shop.prices import discount as d; '
        "print(d(200, 10))'",
    },
    {"title": "What lingers", "command": 'sleep 9999 & echo "$PWD/shop" "$TMPDIR"'},
    {"title": "The shop", "command": "python server.py", "page": "http://localhost:8123/"},
]


@pytest.mark.slow
def test_a_task_shows_its_change_from_outside(lemon, tmp_path):
    browser = program("chromium")
    nodes = {
        "planner@1/:draw": shop.small(demonstrations=SHOWN),
        "validator@1/review": shop.votes("fail", expect=["cannot import name", "180.0"]),
        "coder@2/fixer": shop.codes(shop.RIGHT.replace("/ 100", "// 100")),
    }
    ran = shop.do(lemon, nodes, files={"server.py": SERVER})
    assert ran.code == 0, ran

    call, lingering, page = ran["result"]["demonstrations"]
    assert (call["before"]["code"], call["after"]["output"]) == (1, "It is\n180")
    assert call["before"]["output"].startswith("It is\nTraceback")
    assert call["before"]["output"].endswith("(shop/prices.py)")
    assert lingering["after"]["output"] == "shop $TMPDIR"
    assert [one["reason"] for one in ran["result"]["concerns"] if "the same" in one["reason"]] == [
        "What lingers: It shows the same before and after the change."
    ]
    assert (call["doubt"], page["doubt"]) == ("", "")
    assert (page["before"]["output"], page["after"]["output"]) == ("Tea\n200", "Tea\n180")
    picture = Path(page["after"]["screenshot"])
    assert picture.parent == lemon.home / "runs/t/screenshots"

    shared = tmp_path / "shared.html"
    assert lemon("show", "t", "--html", shared).code == 0
    with dashboard(lemon) as api, chromium(browser, tmp_path) as viewer:
        at_base = [path for path in ran.nodes if path.endswith("_3_before")]
        inputs = [api.read("runs/t/node", path=path)["inputs"] for path in at_base]
        assert [one.get("same_as") for one in inputs] == [None, at_base[0]]

        address = f"runs/t/screenshot?name={picture.name}"
        assert api.get(address).content == picture.read_bytes()
        assert httpx.get(f"{api.origin}/api/{address}").status_code == 401
        (picture.parent.parent / picture.name).write_bytes(png())
        for name in (f"../{picture.name}", "0" * 16 + ".png"):
            assert api.get("runs/t/screenshot", params={"name": name}).status_code == 404

        tab = viewer.new_page()
        for start in (api.address, shared.as_uri()):
            tab.goto(f"{start}#run=t&tab=report")
            for side in ("Before", "After"):
                shot = tab.get_by_alt_text(f"{side}: The shop")
                assert shot.evaluate("img => img.decode().then(() => img.naturalWidth)") == 1280
