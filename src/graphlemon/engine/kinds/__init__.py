"""One module for each kind of node. Each offers `run(scope, node)`."""
