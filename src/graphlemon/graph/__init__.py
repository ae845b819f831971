"""The manifest language: models, expressions, checker and topology. Only loading touches files."""
