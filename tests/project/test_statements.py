import subprocess

import pytest

from graphlemon.project.statements import all_of, for_sh, in_turn, statements


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("a\r\nb; c && d\n", ["a", "b", "c", "d"]),
        ("a \\\n  --flag # why\n# more\nb", ["a --flag", "b"]),
        ("a &&\n  b |\n  c", ["a", "b |\n  c"]),
        ("a && b || c\nd", ["a && b || c", "d"]),
        ("[ -f x ] && a", ["[ -f x ] && a"]),
        ("if a; then\n  b; c\nfi\nd", ["if a; then\n  b; c\nfi", "d"]),
        ("for x in a done; do b; done; c", ["for x in a done; do b; done", "c"]),
        ("case $x in a) b ;; esac\nc", ["case $x in a) b ;; esac", "c"]),
        ("(cd a && b); c 'd; e' > f", ["(cd a && b)", "c 'd; e' > f"]),
        ("x\ncat <<'END' > f\na; b\nEND\nc", ["x", "cat <<'END' > f\na; b\nEND", "c"]),
        ("if a; then b", ["if a; then b"]),
    ],
)
def test_a_script_is_cut_where_its_statements_can_run_apart(script, found):
    assert statements(script) == found


def run(line, folder):
    ran = subprocess.run(["sh", "-c", line], cwd=folder, capture_output=True, text=True)
    return ran.returncode, ran.stdout.split()


@pytest.mark.parametrize(
    ("join", "lines", "result"),
    [
        (in_turn, ["cd a && export X=1", "echo ${X:-unset} *"], (0, ["unset", "a"])),
        (in_turn, ["false", "echo a || echo b"], (1, [])),
        (in_turn, ["false", "echo a; echo b"], (1, [])),
        (in_turn, ["echo a # why", "cat <<E\nb\nE", "echo c"], (0, ["a", "b", "c"])),
        (all_of, ["cd a && false", "echo *"], (1, ["a"])),
        (all_of, ["echo a # why", "exit 3"], (1, ["a"])),
        (all_of, ["echo a", "true"], (0, ["a"])),
    ],
)
def test_joined_lines_do_what_each_would_alone(tmp_path, join, lines, result):
    (tmp_path / "a").mkdir()
    assert run(join(lines), tmp_path) == result


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("[[ a == a ]] && echo yes", ["yes"]),
        ("echo {a,b}", ["a", "b"]),
        ("echo '{a,b}'", ["{a,b}"]),
    ],
)
def test_a_line_for_bash_runs_under_sh(tmp_path, line, printed):
    assert run(for_sh(line), tmp_path) == (0, printed)
