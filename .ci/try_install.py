"""Run by the Python of a fresh install: the demo, then the dashboard with every file it needs."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from urllib.request import urlopen

COMMAND = Path(sys.executable).with_name("graphlemon")
REFERENCE = re.compile(r'(?:src=|href=|from |import )"([^"#:]+\.(?:js|mjs|css|svg))"')

demo = subprocess.run([COMMAND, "demo", "--json"], capture_output=True, text=True)
assert demo.returncode == 0, demo.stderr
with subprocess.Popen(
    [COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
) as serve:
    try:
        address = serve.stdout.readline().strip()
        runs = urlopen(urljoin(address, f"/api/runs?{urlsplit(address).query}")).read().decode()
        assert json.loads(demo.stdout)["id"] in runs, runs
        files = [address]
        for file in files:
            found = (
                urljoin(file, name) for name in REFERENCE.findall(urlopen(file).read().decode())
            )
            files += sorted(set(found).difference(files))
        assert len(files) > 5, files
    finally:
        serve.terminate()
assert serve.returncode == 0
