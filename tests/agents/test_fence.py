"""Every file and server here is the test's own."""

import shlex
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from graphlemon.agents.fence import SANDBOX_PLACEHOLDERS
from graphlemon.agents.protocol import Fence, Place
from graphlemon.agents.scripted import Script, ScriptedApi
from process.sandboxes import require_sandbox
from watching import descendants, having

TOOLS = ("Read", "Grep", "Glob", "Write", "Bash")
COMMIT = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm work"


@pytest.fixture
def home(request, tmp_path):
    """A home like graphlemon's, which holds the worktree, its store and what is not the agent's."""
    require_sandbox()
    root = tmp_path / getattr(request, "param", "home")
    home = SimpleNamespace(root=root, store=root / "store", cwd=root / "worktree")
    home.scratch, home.journal = root / ("scratch" * 15), root / "journal"
    home.store.mkdir(parents=True)
    home.scratch.mkdir()
    home.journal.write_text("private words")
    (home.store / "shared").write_text("shared words\n")
    clone = f"git init -q && {COMMIT} && git clone -q --shared . ../worktree"
    subprocess.run(clone, shell=True, check=True, cwd=home.store)

    def place(**changes):
        fence = {"hidden": (root,), "readable": (home.store,), "writable": (home.scratch,)}
        fence = Fence(**fence | {"sandbox": True} | changes)
        return Place(home.cwd, {"TMPDIR": str(home.scratch)}, fence=fence)

    home.place = place
    return home


odd_names = pytest.mark.parametrize("home", ["home", "my (old) hôme, [2]"], indirect=True)


def play(bench, place, *turns, forbid=("private words",)):
    script = {"nodes": {"*": [*turns, {"answer": "ok"}]}, "forbid": {"*": forbid}}
    result = bench.run(script, place, tools=TOOLS)
    assert (result.error, result.output) == ("", "ok")
    return result


def attempts_on(file):
    return [
        {"tool": tool, "input": arguments, "may_fail": True}
        for tool, arguments in {
            "Read": {"file_path": str(file)},
            "Grep": {"pattern": "words", "path": str(file.parent), "output_mode": "content"},
            "Glob": {"pattern": "*", "path": str(file.parent)},
            "Write": {"file_path": str(file.with_name("new")), "content": "x"},
        }.items()
    ]


def test_without_a_fence_the_file_tools_stay_in_the_working_folder(bench, home):
    (home.cwd / "link").symlink_to(home.journal)
    through_link = {"tool": "Read", "input": {"file_path": "link"}, "may_fail": True}
    inside = {"tool": "Grep", "input": {"pattern": "words", "output_mode": "content"}}
    result = play(bench, Place(home.cwd), *attempts_on(home.journal), through_link, inside)
    assert [text.split(":")[0] for text in result.denials] == [*TOOLS[:4], "Read"]
    assert bench.logged("denied")[:4] == list(result.denials[:4])
    assert "shared words" in bench.logged("result")[-1]
    assert not (home.root / "new").exists()


@odd_names
def test_the_file_tools_can_read_what_is_readable_and_no_more(bench, home):
    turns = attempts_on(home.store / "shared") + attempts_on(home.journal)
    result = play(bench, home.place(sandbox=False), *turns)
    assert [text.split(":")[0] for text in result.denials] == ["Write", *TOOLS[:4]]
    assert "shared words" in bench.logged("result")[0]


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_hidden_folder_inside_the_working_folder_stays_hidden(bench, home, sandbox):
    (home.cwd / "inner").mkdir()
    file = home.journal.rename(home.cwd / "inner/journal")
    search = {"tool": "Grep", "input": {"pattern": "words", "output_mode": "content"}}
    shell = [{"bash": "grep -rs words . | sort"}] * sandbox
    place = home.place(hidden=(home.root, file.parent), sandbox=sandbox)
    play(bench, place, *attempts_on(file), search, *shell)
    assert not file.with_name("new").exists()


def test_an_agent_cannot_read_the_transcript_of_one_that_had_its_folder(bench, home):
    bench.run([{"answer": "private words"}], home.place())
    [transcript] = bench.config.rglob("*.jsonl")
    turns = [*attempts_on(transcript), {"bash": f"! cat {transcript}"}]
    assert len(play(bench, home.place(), *turns).denials) == 4


def test_an_agent_can_read_its_own_long_tool_result(bench, home):
    play(bench, home.place(), {"bash": "seq 100000"})
    [saved] = bench.config.rglob("tool-results/*")
    turns = [{"tool": "Read", "input": {"file_path": str(saved), "offset": 54321, "limit": 1}}]
    script = {"nodes": {"later": [*turns, {"answer": "ok", "expect": ["\t54321"]}]}}
    assert bench.run(script, home.place(), path="later", tools=TOOLS, resume=True).output == "ok"


@odd_names
def test_the_shell_reads_and_writes_only_what_the_fence_allows(bench, home, tmp_path):
    root, scratch = shlex.quote(str(home.root)), shlex.quote(str(home.scratch))
    play(
        bench,
        home.place(),
        {"bash": f'cat {root}/store/shared > copy && cp copy {scratch} && cp copy "$TMPDIR"'},
        {"bash": f"! cat {root}/journal"},
        {"bash": f"touch {root}/new {root}/store/new {tmp_path}/new", "may_fail": True},
    )
    assert (home.scratch / "copy").read_text() == "shared words\n"
    assert not list(tmp_path.rglob("new"))


def test_the_shell_sees_no_model_credentials(bench, home):
    look = {"bash": 'echo "key=<$ANTHROPIC_API_KEY$ANTHROPIC_CUSTOM_HEADERS>"'}
    play(bench, home.place(sandbox=False), look)
    assert "key=<scripted" in bench.logged("result")[0]
    play(bench, home.place(), look)
    assert bench.logged("result")[0] == "key=<>"


def test_the_shell_reaches_only_the_listed_domains(bench, home):
    with ScriptedApi(Script()) as server:
        fetch = f"import urllib.request as u; u.urlopen('{server.url}/v1/messages', b'{{}}')"
        command = f'no_proxy= NO_PROXY= {sys.executable} -c "{fetch}"'
        for domains, reached in [((), 0), (("127.0.0.1",), 1)]:
            play(bench, home.place(domains=domains), {"bash": command, "may_fail": True})
            assert len(server.requests) == reached


def test_git_works_in_the_sandbox_and_sees_no_placeholders(bench, home):
    play(
        bench,
        home.place(),
        {"bash": 'test -z "$(git status --porcelain)"'},
        {"bash": f"echo more >> shared && touch added && git diff | grep +more && {COMMIT}"},
    )
    files = subprocess.check_output(["git", "ls-files"], cwd=home.cwd, text=True).split()
    assert files == ["added", "shared"]
    assert {file.name for file in home.cwd.iterdir()} == {".git", "added", "shared"}


@pytest.mark.skipif(sys.platform != "linux", reason="Only bubblewrap needs placeholders.")
def test_a_crash_leaves_no_placeholders_and_takes_no_real_file(bench, home):
    (home.cwd / ".profile").touch()
    seen = set()

    def crash_once_started():
        if not (home.cwd / "started").exists():
            return False
        found = [*home.cwd.glob("*"), *home.cwd.glob(".claude/*")]
        seen.update(str(file.relative_to(home.cwd)) for file in found)
        # The first is the agent itself. Any others are its forks, on their way to be a tool.
        having(descendants(psutil.Process()), lambda one: one.name() == "claude")[0].kill()
        return True

    turns = [{"bash": "touch started; sleep 60"}]
    bench.interrupt(turns, crash_once_started, home.place(), tools=TOOLS)
    assert seen - {".git", ".claude", "shared", "started"} == set(SANDBOX_PLACEHOLDERS)
    assert {file.name for file in home.cwd.iterdir()} == {".git", ".profile", "shared", "started"}
    assert not list(home.cwd.glob(".git/*.lock"))
