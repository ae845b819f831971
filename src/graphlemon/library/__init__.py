"""Profiles, skills, stations and recipes: the bundled files, and a repository's overrides."""

from graphlemon.library.library import DEMO, Library, Profile, recipes, station_files

__all__ = ["DEMO", "Library", "Profile", "recipes", "station_files"]
