"""The package registries that a job may reach, and the user's settings for them."""

from graphlemon.jobs.registries.access import Registries
from graphlemon.jobs.registries.project import project_settings
from graphlemon.jobs.registries.search import find_registries

__all__ = ["Registries", "find_registries", "project_settings"]
