"""Where code lives while agents work on it: stores of commits, and pooled worktrees."""

from graphlemon.workspace.export import Export, Refused
from graphlemon.workspace.git import Identity
from graphlemon.workspace.pool import checkout, recover
from graphlemon.workspace.repository import InTheWay, Repository
from graphlemon.workspace.store import Merged, Store
from graphlemon.workspace.trees import Change
from graphlemon.workspace.user_git import CannotCommit
from graphlemon.workspace.worktree import Snapshot, Worktree
