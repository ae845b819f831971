"""One module for each kind of node, named for its key. Each offers `run(scope, node)`."""
