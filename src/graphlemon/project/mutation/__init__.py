"""Small wrong versions of a changed file, which its tests should notice."""
