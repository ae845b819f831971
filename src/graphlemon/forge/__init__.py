"""GitHub and Gitea: finding a remote's forge, and its issues and pull requests."""

from graphlemon.forge.address import Address, address_of
from graphlemon.forge.connection import connect
from graphlemon.forge.protocol import Comment, Forge, Issue, PullRequest, Unvouched
from graphlemon.forge.rest import RateLimited

__all__ = [
    "Address",
    "Comment",
    "Forge",
    "Issue",
    "PullRequest",
    "RateLimited",
    "Unvouched",
    "address_of",
    "connect",
]
