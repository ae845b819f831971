"""Temporal as the carrier of a fleet's work. It queues, takes heartbeats and notices deaths."""
