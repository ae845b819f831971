"""Reading whichever CI a repository has."""

import re
from collections.abc import Mapping

from graphlemon.project.ci.building import can_run, combined, not_run
from graphlemon.project.ci.github import read_github
from graphlemon.project.ci.gitlab import read_gitlab
from graphlemon.project.ci.jobs import Ci
from graphlemon.project.stacks import Tree

_OTHER_SERVICES = {
    "CircleCI": r"\.circleci/config\.ya?ml",
    "Travis CI": r"\.travis\.ya?ml",
    "Jenkins": r"Jenkinsfile",
    "Azure Pipelines": r"\.?azure-pipelines\.ya?ml",
    "AppVeyor": r"\.?appveyor\.ya?ml",
    "Bitbucket Pipelines": r"bitbucket-pipelines\.ya?ml",
    "Buildkite": r"\.buildkite/pipeline\.ya?ml",
    "Woodpecker": r"\.woodpecker(/[^/]+)?\.ya?ml",
    "Drone": r"\.drone\.ya?ml",
    "Cirrus CI": r"\.cirrus\.ya?ml",
}


async def read_ci(tree: Tree, machine: Mapping[str, str]) -> Ci:
    """`machine` gives this machine's versions, as in {"python": "3.11"}. Any may be missing."""
    found = combined([await read_github(tree, machine), await read_gitlab(tree, machine)])
    if can_run(found):
        return found
    others = (
        not_run("its jobs", path, f"graphlemon does not read the files of {service}")
        for service, pattern in _OTHER_SERVICES.items()
        for path in sorted(filter(re.compile(pattern).fullmatch, tree.files))
    )
    return combined([found, *others])
