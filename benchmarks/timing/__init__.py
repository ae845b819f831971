"""The engine's benchmark. `benchmarks/engine.py` runs it."""
