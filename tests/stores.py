"""A real store with a line of commits, made in one call of git."""

import subprocess

from graphlemon.workspace import Store


def store_of(folder, *trees):
    """Gives the store and a commit for each tree. A file is text, bytes, or a mode and either."""
    stream = b""
    for tree in trees:
        stream += (
            b"commit refs/heads/main\ncommitter T <t@example.com> 0 +0000\ndata 0\ndeleteall\n"
        )
        for path, file in tree.items():
            mode, content = file if isinstance(file, tuple) else ("100644", file)
            content = content.encode() if isinstance(content, str) else content
            stream += f"M {mode} inline {path}\ndata {len(content)}\n".encode() + content
    git = ["git", "--git-dir", folder / "store"]
    subprocess.run([*git, "init", "-q", "--bare"], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input=stream, check=True)
    commits = subprocess.check_output([*git, "rev-list", "--reverse", "main"], text=True)
    return Store(folder / "store"), *commits.split()
