from textwrap import dedent

import pytest

from graphlemon.graph.loader import KnownNames, load


@pytest.fixture
def write(tmp_path):
    def write(text, name="graph.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def loaded(write):
    known = KnownNames(skills=["review"], profiles=["coder"])
    return lambda text, name="graph.yaml": load(write(text, name), known)


@pytest.fixture
def with_nodes(loaded):
    """Load a graph whose nodes are YAML flow mappings, without their braces."""
    return lambda *nodes: loaded("nodes:\n" + "".join(f"  - {{{node}}}\n" for node in nodes))
