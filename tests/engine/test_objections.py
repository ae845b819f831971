"""A node is told when its commit may not be what it meant."""

import pytest


@pytest.mark.slow
def test_an_agent_is_asked_about_ignored_files_that_its_task_names(lemon):
    lemon.repository({".gitignore": "build/\n"})
    paths = ["docs/build/linux.md", "build/trial.txt"]
    manifest = {"nodes": [{"node_id": "doc", "agent": f"See to {paths}.", "writes": ["*"]}]}
    first = [*({"write": path, "content": "1"} for path in paths), {"say": "Done."}]
    second = [{"bash": "rm build/trial.txt", "expect": ["Git ignores these"]}, {"say": "Done."}]
    ran = lemon.run(manifest, script={"nodes": {"doc": first, "doc~2": second}})
    assert ran.code == 0, ran
    assert lemon.git("diff", "--name-only", "main", ran["branch"]) == "docs/build/linux.md"
