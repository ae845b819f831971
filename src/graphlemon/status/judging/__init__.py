"""Reading from git what became of delivered work. `status/deliveries.py` is the way in."""
