"""Starting, owning, resuming and queueing a run."""
