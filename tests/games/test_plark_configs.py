import json

import pytest

from selfplay import SelfplayError, make_task
from selfplay.games.plark.game import Plark
from selfplay.games.plark.presets import PRESETS

NORTH, DROP_TORPEDO, END_PELICAN, END_PANTHER = 0, 7, 8, 6


@pytest.fixture
def config(tmp_path):
    """A file in Plark's form, as Windows saves it."""

    def write(**rules):
        game = {
            "game_settings": {"maximum_turns": 9, "map_width": 8, "map_height": 6},
            "game_rules": {
                "bingo_limit": 7,
                "panther": {"move_limit": 1, "agent_filepath": "never_run.py", "render_width": 3},
                "pelican": {"move_limit": 4, "start_col": 0, "madman_range": 0, "default_torps": 1},
                "torpedo": {"speed": [3, 2, 1], "turn_limit": 2, "hunt": True, "search_range": 1},
                "sonobuoy": {"active_range": 2, "display_range": True},
            }
            | rules,
            "render_settings": {"hex_scale": 40},
        }
        path = tmp_path / "game.json"
        path.write_text(json.dumps(game, indent=2), "utf-8-sig", newline="\r\n")
        return path

    return write


def test_a_file_becomes_settings_that_a_run_keeps(config, train):
    path = config()
    run = train("plark", episodes=2, settings={"game.config": str(path), "game.buoy_range": 3})
    path.unlink()
    assert run.player().game.settings == {
        "width": 8, "height": 6, "max_turns": 7, "pelican_moves": 4, "panther_moves": 1,
        "pelican_start": [0, 0], "panther_start": [4, 1], "detector_range": 0, "buoy_range": 3,
        "torpedoes": 1, "torpedo_speeds": [3, 2], "torpedo_life": 2, "torpedo_range": 1,
    }  # fmt: skip


@pytest.mark.parametrize("on", [True, False])
def test_the_two_rules_can_be_turned_off(on, config):
    task = make_task("plark", config=config(escape_rule=on, winchester_rule=on))
    fled = task.replay([END_PELICAN, NORTH] * 2)
    spent = task.replay([DROP_TORPEDO, *[END_PELICAN, END_PANTHER] * 2])
    endings = [Plark.ending(position.state) for position in (fled, spent)]
    assert endings == (["ESCAPE", "WINCHESTER"] if on else [None, None])


def test_a_torpedo_that_does_not_hunt_stays(config):
    task = make_task("plark", config=config(torpedo={"speed": [2, 2], "hunt": False}))
    assert task.settings["torpedo_speeds"] == [0, 0]


def test_every_preset_is_a_game_and_names_may_be_typed_loosely():
    for side, name in PRESETS:
        assert Plark(preset=f"{side}x{side}/{name}").width == side
    assert Plark(preset="Panther-Imposible.json") == Plark(preset="10x10/panther_impossible")
    assert Plark(preset="balanced", random_starts=True).pelican_start is None


def test_mistakes_are_named(config, tmp_path):
    (tmp_path / "list.json").write_text("[1,")
    for settings, message in [
        ({"preset": "panther_eazy"}, "mean 'panther_easy'"),
        ({"config": tmp_path / "none.json"}, "there is no file"),
        ({"config": tmp_path / "list.json"}, "cannot read"),
        ({"config": config(bingo_limt=3)}, "mean 'bingo_limit'"),
        ({"config": "a", "preset": "b"}, "not both"),
    ]:
        with pytest.raises(SelfplayError, match=message):
            make_task("plark", **settings)
