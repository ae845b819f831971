"""Testing the tests: the change is undone and mutated piece by piece, to see if they notice."""
