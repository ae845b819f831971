"""A private, empty database server for each job, from this machine's own programs."""
