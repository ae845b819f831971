"""Reading `[models]`, and what each role then gets."""

import pytest

from graphlemon.errors import BadInput
from graphlemon.factory.roles import writer_model
from graphlemon.factory.stations.loading import load_stations
from graphlemon.library import Library
from graphlemon.settings import Settings, load_settings
from harness import write_files

FILE = ".graphlemon/config.toml"


def loaded(folder, text, home="", over=None):
    write_files(folder, {FILE: text, "home/config.toml": home, "over.toml": over or ""})
    return load_settings(folder / "home", folder, {}, over and folder / "over.toml")


def test_every_form_reads_alike_and_survives_being_stored(tmp_path):
    settings = loaded(
        tmp_path,
        '\ufeff[models]\r\nplanner = "opus[1m]"\r\nfixer = {effort = "max"}\r\n'
        'juror = ["a/b:c", {model = "d", effort = "low"}]\r\n[models.coder]\r\nmodel = "--help"',
    )
    assert settings.models.model_dump() == {
        "planner": {"model": "opus[1m]"},
        "coder": {"model": "--help"},
        "fixer": {"effort": "max"},
        "juror": [{"model": "a/b:c"}, {"model": "d", "effort": "low"}],
    }
    assert Settings.model_validate_json(settings.model_dump_json()).models == settings.models


def test_files_are_laid_over_each_other_role_by_role(tmp_path):
    settings = loaded(
        tmp_path,
        'budget = 2\n[models]\ncoder = "repository"\nfixer = "repository"',
        home='[models]\nplanner = "home"\ncoder = {model = "home", effort = "max"}',
        over='budget = 3\nmodels.fixer = "over"',
    )
    assert (settings.budget, settings.models.model_dump()) == (
        3,
        {
            "planner": {"model": "home"},
            "coder": {"model": "repository"},
            "fixer": {"model": "over"},
        },
    )
    with pytest.raises(BadInput, match=r"absent\.toml: there is no such file"):
        load_settings(tmp_path / "home", tmp_path, {}, tmp_path / "absent.toml")


REVIEWER = {"reviewer": {"model": "r", "effort": "max"}}


@pytest.mark.parametrize(
    ("models", "role", "seat", "wanted"),
    [
        ({"coder": "c"}, "fixer", None, (None, None)),
        ({"juror": "j"}, None, 0, (None, None)),
        ({"planner": "p"}, "reader", None, ("p", None)),
        ({"planner": "p", "reader": {"effort": "low"}}, "reader", None, ("p", "low")),
        ({"juror": ["a", "b"]}, "juror", 1, ("b", None)),
        ({"juror": ["a", "b"]}, "juror", 2, ("a", None)),
        (REVIEWER, "reviewer", 1, ("r", "max")),
        (REVIEWER | {"juror": "j"}, "reviewer", 1, ("j", None)),
        (REVIEWER | {"juror": "j"}, "reviewer", None, ("r", "max")),
        (REVIEWER | {"juror": {"effort": "low"}}, "reviewer", 0, ("r", "low")),
    ],
)
def test_what_an_agent_gets(models, role, seat, wanted):
    choice = Settings(models=models).models.choice(role, seat)
    assert (choice.model, choice.effort) == wanted


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('models = "opus"', "'models' must be a table. Write [models]"),
        ('models.codr = "opus"', "[models] has no role 'codr'. Did you mean 'coder'?"),
        ('models.x = "opus"', "The roles are: planner, tester,"),
        ("[models]\nbudget = 5", "Any other setting goes above the [models] line."),
        ("models.coder = 4", "[models] 'coder': it cannot be 4. Write \"sonnet\""),
        ('models.coder = ["a"]', "'coder': only 'juror' takes a list"),
        ('models.coder = ""', "'coder': the model cannot be ''. Give an alias"),
        ('models.coder = "opus "', "the model cannot be 'opus '"),
        ('models.coder = "a\\u0000"', "the model cannot be 'a\\x00'"),
        (f'models.coder = "{"a" * 3000}"', "up to 2,048 visible characters"),
        ('models.coder.efort = "low"', "there is no key 'efort'. Did you mean 'effort'?"),
        ('models.juror = ["a", {effort = "hi"}]', "number 2: the effort cannot be 'hi'. Use one"),
        (f"models.juror = {['a'] * 26}", "lists 26. Give at most 25."),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named_with_its_file_and_fix(tmp_path, line, said):
    with pytest.raises(BadInput) as caught:
        loaded(tmp_path, line)
    assert str(caught.value).startswith(f"{tmp_path / FILE}: ")
    assert said in str(caught.value)


PROFILE = {".graphlemon/profiles/coder.yaml": "{model: profile, effort: low}"}
STATION = PROFILE | {".graphlemon/stations/coder.yaml": "nodes: [{node_id: writer, model: node}]"}


@pytest.mark.parametrize(
    ("files", "coder", "wanted"),
    [
        ({}, {}, ("sonnet", None)),
        (PROFILE, {}, ("profile", "low")),
        (STATION, {"effort": "max"}, ("node", "max")),
        (STATION, "set", ("set", "low")),
    ],
)
def test_the_setting_wins_over_a_station_and_that_over_a_profile(tmp_path, files, coder, wanted):
    write_files(tmp_path, files)
    library, settings = Library.load(tmp_path), Settings(models={"coder": coder})
    assert writer_model(settings, library, load_stations(tmp_path, library)) == wanted
