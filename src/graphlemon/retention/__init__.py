"""Bounding the disk. It may run beside live runs, and be killed at any instant."""
