"""The parts of benchmarks/repositories.py."""
