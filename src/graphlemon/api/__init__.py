"""The public functions, which the commands, the dashboard and the service call too."""
