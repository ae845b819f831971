"""Settings: flags, then the repository's file, then the home's file, then defaults."""

from graphlemon.settings.files import load_fleet, load_home_settings, load_settings
from graphlemon.settings.folders import REPOSITORY_FOLDER, home_folder, project_root, run_folder
from graphlemon.settings.home import Fleet, HomeSettings, Intake, Land, Schedule
from graphlemon.settings.run import (
    FORGE_TOKENS,
    FORGE_VARIABLES,
    MOST_PROCESSES,
    CommitMessages,
    ForgeHost,
    Part,
    Service,
    ServiceKind,
    Settings,
)
