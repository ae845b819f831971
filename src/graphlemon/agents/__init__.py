"""Agents: a protocol, Claude Code behind it, and a scripted model that drives the same binary."""
