import pytest

from graphlemon import paths


def test_paths_compose_as_they_are_stored():
    second = paths.generation(paths.item(paths.child("", "port"), 7), 2)
    assert (
        paths.child(paths.child(second, ":verify[0]"), "security")
        == "port[7]~2/:verify[0]/security"
    )
    assert paths.generation(paths.in_round("a", 3), 1) == "a@3"


def test_a_path_comes_apart_one_step_at_a_time():
    path, chain = "порт[7]@1~2/:verify[0]/x-1", []
    while path := paths.parent(path):
        chain.append(path)
    assert chain == [
        *("порт[7]@1~2/:verify[0]", "порт[7]@1~2/:verify", "порт[7]@1~2"),
        *("порт[7]@1", "порт[7]", "порт"),
    ]


def test_the_tree_fills_in_paths_that_have_no_row():
    assert paths.tree(["a[0]/b", "a[1]", "c"]) == {
        "": {"a", "c"},
        "a": {"a[0]", "a[1]"},
        "a[0]": {"a[0]/b"},
    }


@pytest.mark.parametrize("path", ["a@1", "a@1/b", "a@1~2", "a@1/:verify[0]"])
def test_a_path_holds_what_extends_it(path):
    assert paths.is_within(path, "a@1")


@pytest.mark.parametrize(
    ("path", "outer"), [("a@10", "a@1"), ("ab", "a"), ("a-b", "a"), ("a", "a/b")]
)
def test_a_shared_prefix_does_not_make_a_child(path, outer):
    assert not paths.is_within(path, outer)


def test_checks_and_later_generations_follow_the_first_and_children_do_not():
    following = [
        paths.follows(path, "a") for path in ("a~2/x", "a/:verify[1]", "a/x~2", "a/:merge")
    ]
    assert following == [True, True, False, False]
