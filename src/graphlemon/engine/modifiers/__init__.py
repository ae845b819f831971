"""One module for each modifier. Each offers `applies(node)` and `run(scope, node, body)`."""
