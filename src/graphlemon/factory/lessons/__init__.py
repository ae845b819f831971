"""Lessons: what people's corrections have taught about a repository."""
