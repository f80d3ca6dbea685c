import json

import numpy as np
import pytest
from click.testing import CliRunner

from selfplay import SelfplayError, rank_table
from selfplay.cli import main

CLEAN = ",a,b,c\na,0.5,0.9,0.2\nb,0.1,0.5,0.7\nc,0.8,0.3,0.5\n"
NASH = [0.191228, 0.312876, 0.495896]


@pytest.fixture
def rate(tmp_path):
    def rated(text, **options):
        (tmp_path / "table.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return rank_table(tmp_path / "table.csv", **options)

    return rated


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n") + ",,,,,\n",
        "Winrates,,,\n\n" + CLEAN,
        CLEAN.replace("0.5", "-").replace("0.9", "9e-1"),
        "player,A,B,C\na,50%,90%,20%\nb,10%,50%,70%\nc,80%,30%,50%",
        ",a,b,c\na,50,90,20\nb,10,50,70\nc,80,30,50",
        ",c,a,b\na,0.2,0.5,0.9\nb,0.7,0.1,0.5\nc,0.5,0.8,0.3",
        ",a,b,c\na,,0.9,0.2\nb,,,0.7\nc,,,",
        CLEAN[1:],
        "a,b,who,c,notes,mean\n.5,.9,a,.2,old,.5\n.1,.5,b,.7,new,.4\n.8,.3,c,.5,new,.5\n1,2,Total,1,,",
        "a,b,c\n0.5,0.9,0.2\n0.1,0.5,0.7\n0.8,0.3,0.5",
        CLEAN[7:],
    ],
)
def test_a_table_as_people_save_it(text, rate):
    ranked = rate(text)
    assert ranked.players == ["a", "b", "c"]
    assert ranked.nash == pytest.approx(NASH, abs=1e-5)


def test_names_may_be_numbers_or_missing(rate):
    assert rate(CLEAN.translate(str.maketrans("abc", "789"))).players == ["7", "8", "9"]
    assert rate("5.0e-01 9e-1 .2\n.1 .5 .7\n.8 .3 .5").nash == pytest.approx(NASH, abs=1e-5)


def test_payoffs_have_no_elo_and_winrates_need_games_for_its_interval(rate):
    ranked = rate("0,-1,2\n1,0,-3\n-2,3,0")
    assert ranked.nash == pytest.approx([1 / 2, 1 / 3, 1 / 6])
    assert np.isnan([ranked.elo, rate(CLEAN).elo_margin]).all()
    assert (rate(CLEAN, games=400).elo_margin < rate(CLEAN, games=100).elo_margin).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.9", "0.6"), "a against b is 0.6 and the reverse is 0.1"),
        (CLEAN.replace("0.9", "high"), "line 2: 'high' is not a number"),
        (CLEAN.replace("0.9", "").replace("0.1", ""), "no result for a against b"),
        (CLEAN.replace("\nc", "\nb"), "lists 'b' twice"),
        (CLEAN.replace("\nc", "\nd"), "a row for 'd' but no such column"),
        (CLEAN[: CLEAN.index("\nc")], "a column for 'c' but no row"),
        ("0,1\n-1,0\n1,1\n2,2", "4 rows and 2 columns"),
        ("0;1.200;0,5\n-1.200;0;1\n-0,5;-1;0", "could be 1.2 or 1200"),
        ("0;1,250\n-1,250;0", "could be 1.25 or 1250"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "holds no table"),
        ("0," * 2000, "more than 1,000 players"),
    ],
)
def test_a_bad_table_is_explained(text, message, rate):
    with pytest.raises(SelfplayError, match=message):
        rate(text)


def test_the_command_rates_a_runs_own_table(train):
    run = train("tictactoe", episodes=300, checkpoints=3)
    words = ["rank", "--table", str(run.path / "results/winrate_matrix.csv"), "--games", "10"]
    rated = json.loads(CliRunner().invoke(main, [*words, "--json"]).stdout)
    assert rated["nash"] == pytest.approx(run.history[-1]["nash"])
    assert "100_iterations.pt" in CliRunner().invoke(main, words).stdout
