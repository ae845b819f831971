"""What `graphlemon merge` makes of a branch that has a pull request."""

import pytest

import graphlemon
from merge_queues import Queue


@pytest.mark.slow
def test_only_a_person_who_names_it_merges_a_branch_whose_pull_request_was_closed(lemon, github):
    queue = Queue(lemon)
    queue.git("remote", "add", "origin", "git@127.0.0.1:acme/shop.git")
    for number, (id, when) in enumerate({"refused": None, "taken": github.now()}.items()):
        queue.deliver(id, result={"pull_request": (url := f"{github.url}/pull/{number}")})
        facts = {"number": number, "html_url": url, "body": "", "head": f"graphlemon/{id}"}
        github.pulls[number] = facts | {"state": "closed", "merged_at": when}
    queue.deliver("child", on="graphlemon/refused")

    result = graphlemon.merge(ready=True, repo=lemon.folder).result
    assert [one["reason"].rpartition(": ")[2] for one in result["left"]] == [
        "graphlemon merge refused",
        f"{github.url}/pull/1",
        "graphlemon merge refused child",
    ]
    for id, words in {"taken": "merged on the forge, so pull", "child": "was closed"}.items():
        with pytest.raises(graphlemon.BadInput, match=words):
            graphlemon.merge(id)
    assert lemon("merge", "refused").code == 0
    assert queue.tip("main") == queue.tip("graphlemon/refused")
