"""Agents: a protocol, the programs behind it, and a scripted model that drives the same binary."""
