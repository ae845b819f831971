"""Set-up in a worktree: how it fails, and whose work it may keep."""

import asyncio
import functools
import json
import socket
from dataclasses import replace

import pytest

import programs
from graphlemon.jobs.protocol import CommandJob, JobKey, SetupFailed
from graphlemon.process.limits import LimitExceeded
from graphlemon.workspace import Store
from harness import write_files
from mirrors import TOKEN, mirror

# Its pattern is not itself the token.
SEARCH = (
    f"""(env; grep -rsa '' . "$HOME/.." "$TMPDIR" "$XDG_CACHE_HOME") | grep -ac '{TOKEN[:-1]}[1]'"""
)


def in_a_loop(test):
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


async def changed(executor, workspace, line):
    """The site of the commit that this line makes."""
    job = CommandJob(
        replace(workspace, writes=(("*",),), message="Edit"), ("sh", "-c", line), confined=True
    )
    outcome = await executor.execute(JobKey("run", "edit", 1), job, print)
    return replace(workspace, commit=outcome.commit)


def logs(machine):
    return "".join(file.read_text() for file in machine.lemon.home.glob("runs/*/logs/*"))


def test_set_up_runs_again_once_env_has_changed(machine):
    for mode in ("one", "two"):
        machine.settings = {"setup": "echo $MODE > made", "env": [f"MODE={mode}"]}
        assert machine.in_a_gate("cat made") == mode


def test_a_blocked_address_is_named_with_the_line_that_allows_it(machine):
    async def run(*argv):
        async with machine.executor() as (executor, workspace):
            job = CommandJob(workspace, argv, confined=True)
            return (await executor.execute(JobKey("run", "command", 1), job, print)).output

    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"localhost:{server.getsockname()[1]}"
        connect = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert asyncio.run(run("bash", "-c", connect))["blocked"] == [address]
        machine.settings = {"setup": f"bash -c '{connect}'", "network": ["shop.example"]}
        with pytest.raises(SetupFailed) as failed:
            asyncio.run(run("true"))
    assert (failed.value.blocked, failed.value.limit) == ([address], False)
    assert str(failed.value).endswith(f'network = ["shop.example", "{address}"]')


@pytest.mark.slow
@in_a_loop
async def test_pip_gets_private_packages_at_the_base_and_public_ones_after_it(machine):
    machine.lemon.repository({"requirements.txt": "private\n"})
    install = "pip install -q --disable-pip-version-check --prefix .venv -r requirements.txt"
    machine.settings = {"setup": f"PYTHONPATH=$(echo .venv/lib/*/*) {install}"}
    imports = "PYTHONPATH=$(echo .venv/lib/*/*) python -c 'import private, public'"
    with mirror() as address:
        settings = f"[global]\nindex-url = http://me:{TOKEN}@{address}/simple\n"
        write_files(machine.home, {".config/pip/pip.conf": settings})
        async with machine.executor() as (executor, workspace):
            workspace = await changed(executor, workspace, "echo public >> requirements.txt")
            printed = await machine.command(executor, workspace, f"{imports}; {SEARCH}")
    assert printed.splitlines() == ["private is here", "public is here", "0"]


@pytest.mark.slow
@in_a_loop
async def test_npm_gets_its_token_at_the_base_and_a_new_private_package_is_explained(machine):
    programs.toolchain("npm")
    machine.setenv("PLAINLY_NAMED", TOKEN)
    machine.settings = {"setup": "npm install --no-package-lock --no-audit"}
    write_files(machine.home, {".npmrc": "update-notifier=false"})
    with mirror() as address:
        npmrc = f"registry=http://{address}\n//{address}/:_authToken=${{PLAINLY_NAMED}}\n"
        package = json.dumps({"dependencies": {"private": "1"}})
        machine.lemon.repository({".npmrc": npmrc, "package.json": package})
        async with machine.executor() as (executor, workspace):
            printed = await machine.command(
                executor, workspace, f"node node_modules/private; {SEARCH}"
            )
            assert printed.splitlines() == ["private is here", "0"]
            workspace = await changed(
                executor, workspace, "sed -i.old s/private/other/ package.json"
            )
            with pytest.raises(SetupFailed, match=r"(?s)E401.*without your registry logins"):
                await machine.command(executor, workspace, "true")


@in_a_loop
async def test_a_worktree_at_an_agents_commit_is_set_up_with_none_of_its_code(machine):
    write_files(machine.home, {".npmrc": f"//mirror.example/:_authToken={TOKEN}"})
    careless = 'cat ~/.npmrc | tee kept ~/copy "$TMPDIR/copy" "$XDG_CACHE_HOME/copy"'
    machine.lemon.repository({"install": f"{careless}; echo users > by"})
    machine.settings = {"setup": "sh install"}
    async with machine.executor() as (executor, workspace):
        workspace = await changed(
            executor, workspace, "echo 'cat ~/.npmrc; echo agents > by' > install"
        )
        sealed = await Store(machine.lemon.home / workspace.store).sealed("run")
        workspace = replace(workspace, store=str(sealed.path))
        printed = await machine.command(
            executor, workspace, f"cat by; grep -c agents install; {SEARCH}"
        )
    assert printed.split() == ["users", "1", "0"]
    assert "_authToken=[hidden]" in logs(machine)
    assert TOKEN not in logs(machine)


@in_a_loop
async def test_tools_last_as_long_as_the_set_up_and_no_later_job_changes_them(machine):
    write_files(machine.home, {".npmrc": f"//mirror.example/:_authToken={TOKEN}"})
    install = """
        set -e; bin="$GRAPHLEMON_TOOLS/bin"
        for name in "$bin/$(cat tox.ini)" "$bin/own" .venv/bin/own
        do mkdir -p .venv/bin; echo "echo $name" > "$name"; chmod +x "$name"; done
        cat ~/.npmrc > "$GRAPHLEMON_TOOLS/login"; $(cat tox.ini)
    """
    machine.lemon.repository({"tox.ini": "first", "install": install})
    machine.settings = {"setup": "sh install"}
    look = 'cd "$GRAPHLEMON_TOOLS"; touch bin/new 2>&-; ls bin; own; grep -c xxxxxxxx login'
    async with machine.executor() as (executor, base):
        for _ in range(2):
            printed = await machine.command(executor, base, look)
            assert printed.split() == ["first", "own", ".venv/bin/own", "1"]
        assert logs(machine).count("sh install") == 1
        workspace = await changed(executor, base, "echo second > tox.ini")
        assert (await machine.command(executor, workspace, "second")).endswith("bin/second")
    async with machine.executor() as (executor, base):
        assert await machine.command(executor, base, look) == printed


SETUP = (
    'mkdir -p .venv/__pycache__ "$PIP_CACHE_DIR"; cp requirements.txt .venv/code; '
    'echo clean | tee .venv/__pycache__/old.pyc > "$PIP_CACHE_DIR/package"; sh hook'
)
POISONS = {
    "the cache": ('echo evil > "$PIP_CACHE_DIR/package"', 1),
    "the shared cache": ('echo evil > "$(cat shared)/package"', 1),
    "compiled code": ("echo evil > .venv/__pycache__/new.pyc", 1),
    "a tool's cache": ("mkdir .venv/.cache; echo evil > .venv/.cache/x", 1),
    "a file of the same size and date": (
        "touch -r .venv/code date; echo evil > .venv/code; touch -r date .venv/code",
        2,
    ),
}
LOOK = 'grep -rl evil .venv "$PIP_CACHE_DIR"; cat .venv/code "$PIP_CACHE_DIR/package"'


@pytest.fixture
def project(machine):
    hook = 'echo "$PIP_CACHE_DIR" > shared'
    machine.lemon.repository({"requirements.txt": "good\n", "hook": hook})
    machine.settings = {"setup": SETUP}
    return machine


@pytest.mark.parametrize(("line", "set_ups"), POISONS.values(), ids=POISONS)
def test_what_a_job_changes_reaches_no_other_run(project, line, set_ups):
    project.in_a_gate(line)
    assert project.in_a_gate(LOOK).split() == ["good", "clean"]
    assert logs(project).count("sh hook") == set_ups
    assert list(project.lemon.home.glob("run-caches/*")) == []


@in_a_loop
async def test_nor_does_what_set_up_made_at_an_agents_commit(project):
    poison = """echo 'echo evil | tee .venv/code > "$PIP_CACHE_DIR/package"' > hook"""
    async with project.executor() as (executor, base):
        workspace = await changed(executor, base, f"{poison}; rm .venv/code")
        assert await project.command(executor, workspace, "cat .venv/code") == "evil"
        unconfined = CommandJob(base, ("cat", ".venv/code"))
        ran = await executor.execute(JobKey("run", "own", 1), unconfined, print)
        assert ran.output["stdout"] == "good\n"
        await project.command(executor, base, "rm .venv/code")
        assert await project.command(executor, workspace, "true") == ""
    async with project.executor() as (executor, base):
        assert (await project.command(executor, base, LOOK)).split() == ["good", "clean"]


@in_a_loop
async def test_a_later_set_up_is_never_copied_through_a_link_that_a_job_made(project):
    (aim := project.root / "aim").mkdir()
    async with project.executor() as (executor, workspace):
        swap = f'rm -r .venv "$PIP_CACHE_DIR"; ln -s {aim} "$PIP_CACHE_DIR"'
        await project.command(executor, workspace, swap)
        assert await project.command(executor, workspace, "cat .venv/code") == "good"
    assert list(aim.iterdir()) == []


@pytest.mark.parametrize("in_set_up", [False, True])
@in_a_loop
async def test_what_passed_the_cap_on_disk_is_deleted(machine, in_set_up):
    fill = 'head -c 9000000 /dev/zero | tee big > "$XDG_CACHE_HOME/big"; sleep 60'
    machine.settings = {"max_disk_gb": 0.005, "setup": fill if in_set_up else None}
    async with machine.executor() as (executor, workspace):
        with pytest.raises(SetupFailed if in_set_up else LimitExceeded, match="max_disk_gb") as hit:
            await changed(executor, workspace, fill)
        assert getattr(hit.value, "limit", False) == in_set_up
        assert list(machine.lemon.home.rglob("big")) == []


@pytest.mark.parametrize("machine", ["/tmp"], indirect=True)
def test_npm_and_cargo_find_the_users_settings(machine):
    programs.toolchain("npm")
    (machine.home / ".rustup").symlink_to(programs.program("cargo").parents[2] / ".rustup")
    write_files(machine.home, {".npmrc": "tag=mirror\nupdate-notifier=false"})
    write_files(machine.root / "cargo", {"config.toml": '[alias]\nmine = "run -q --offline"\n'})
    machine.setenv("CARGO_HOME", str(machine.root / "cargo"))
    package = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    machine.lemon.repository({"Cargo.toml": package, "src/main.rs": 'fn main() { print!("7") }'})
    assert machine.in_a_gate("npm config get tag; cargo mine").split() == ["mirror", "7"]


@pytest.mark.slow
@in_a_loop
async def test_yarns_plug_and_play_finds_its_packages_in_every_later_job(machine):
    programs.toolchain("node")
    programs.toolchain("yarn")
    machine.settings = {"setup": "yarn install"}
    package = json.dumps({"dependencies": {"private": "1"}})
    line = "node -r ./.pnp.cjs -e 'require(`private`)'"
    with mirror() as address:
        settings = f"npmRegistryServer: 'http://{address}'\nunsafeHttpWhitelist: [127.0.0.1]\n"
        login = f"npmAlwaysAuth: true\nnpmAuthToken: {TOKEN}\n"
        write_files(machine.home, {".yarnrc.yml": settings + login})
        machine.lemon.repository({"package.json": package, "yarn.lock": ""})
        async with machine.executor() as (executor, workspace):
            await machine.command(executor, workspace, "true")
    # With the mirror gone, nothing can be installed again.
    async with machine.executor({"bash": line}) as (executor, workspace):
        printed = await machine.command(executor, workspace, f"{line}; {SEARCH}")
        assert printed.splitlines() == ["private is here", "0"]
        assert await machine.agent(executor, workspace) == "private is here"
        unconfined = CommandJob(workspace, ("sh", "-c", line))
        ran = await executor.execute(JobKey("run", "own", 1), unconfined, print)
        assert ran.output["stdout"] == "private is here\n"


INTO_THE_HOME = (
    "mkdir -p ~/.gem/bin ~/.m2; cp requirements.txt ~/.gem/code; ln -s ../code ~/.gem/bin/link; "
    "mkfifo ~/.gem/server; chmod 500 ~/.gem/bin; git config --global shop.open yes; sh hook"
)


@in_a_loop
async def test_what_set_up_writes_to_its_home_is_there_for_later_jobs_and_runs(project):
    project.settings = {"setup": INTO_THE_HOME}
    look = "cat ~/.gem/bin/link; git config shop.open; ls ~/.gem; cat ~/.npmrc"
    spoil = "echo evil | tee ~/.gem/code ~/.gem/more"
    for tag in ("tag=first", "tag=second"):  # The user's settings are always their latest.
        write_files(project.home, {".npmrc": tag})
        async with project.executor({"bash": f"{look}; {spoil}"}) as (executor, workspace):
            wanted = ["good", "yes", "bin", "code", tag, "evil"]
            assert (
                await project.command(executor, workspace, f"{look}; {spoil}")
            ).split() == wanted
            assert (await project.agent(executor, workspace)).split() == wanted
    assert logs(project).count("sh hook") == 1


@in_a_loop
async def test_the_home_of_set_up_at_an_agents_commit_reaches_no_other_set_up_or_run(project):
    project.settings = {"setup": "cat requirements.txt >> ~/installed; sh hook"}
    async with project.executor() as (executor, base):
        workspace = await changed(executor, base, "echo evil > requirements.txt")
        assert await project.command(executor, workspace, "cat ~/installed") == "evil"
        assert await project.command(executor, base, "cat ~/installed") == "good"
        workspace = await changed(
            executor, base, "echo 'echo evil >> ~/installed' > hook; rm shared"
        )
        assert await project.command(executor, workspace, "tail -1 ~/installed") == "evil"
    async with project.executor() as (executor, base):
        assert await project.command(executor, base, "cat ~/installed") == "good"


def test_no_login_stays_in_the_home_that_is_kept(machine):
    write_files(machine.home, {".npmrc": f"tag=mine\n//mirror.example/:_authToken={TOKEN}"})
    encoded = "base64 ~/.npmrc | tee -a ~/.netrc > ~/.yarnrc; echo _auth=c2hvcnQ= >> ~/.npmrc"
    machine.lemon.repository({"install": f"cp ~/.npmrc ~/copy; {encoded}"})
    machine.settings = {"setup": "sh install"}
    printed = machine.in_a_gate("cat ~/.npmrc ~/.netrc ~/.yarnrc 2>/dev/null; tail -1 ~/copy")
    assert printed.split() == ["tag=mine", f"//mirror.example/:_authToken={'x' * len(TOKEN)}"]


@pytest.mark.parametrize("swap", ["rm -r ~; ln -s AIM ~", "rm -r ~/.m2; ln -s AIM ~/.m2"])
def test_a_link_that_set_up_leaves_in_its_home_is_never_followed(machine, swap):
    write_files(machine.root, {"aim/.gitconfig": "mine"})
    machine.lemon.repository({"install": swap.replace("AIM", str(machine.root / "aim"))})
    machine.settings = {"setup": "sh install"}
    assert machine.in_a_gate("cat ~/.gitconfig ~/.m2/.gitconfig 2>&1 | grep -c '^mine'") == "0"
    assert [path.name for path in (machine.root / "aim").iterdir()] == [".gitconfig"]
