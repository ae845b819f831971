"""Unattended operation: the queue, schedules, issue intake and notices."""
