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


@pytest.mark.parametrize(
    "text",
    [
        ",A,B,C\nA,x,0.64,0.76\nB,0.36,X,0.64\nC,0.24,0.36,*",
        ",A,B,C,Points\nA,½,.64,.76,1.4\nB,.36,½,.64,1\nC,.24,.36,½,.6",
        "#,Player,1,2,3,Pts\n1,A,x,.64,.76,1.4\n2,B,.36,x,.64,1\n3,C,.24,.36,x,.6",
        "Player,1,2,3\nA,,.64,.76\nB,.36,,.64\nC,.24,.36,",
        "No,Name,Elo,1,2,3\n3,A,1900,.76,.64,x\n2,B,1800,.64,x,.36\n1,C,1700,x,.36,.24",
        ",A,B,C\nA,x,32,38\nB,18,x,32\nC,12,18,x",
        ",A,B,C\nA,0,64%,76%\nB,,0,64%\nC,,,0",
        "| | A | B | C |\n|---|:-:|--:|---|\n| **A** | - | .64 | .76 |\n| B | .36 | - | .64 |\n"
        "| C | .24 | .36 | - |",
        "a,b,score\nA,B,0.64\nA,C,0.76\nB,C,0.64",
        "A;B;0,6\nb;a;0,32\nC;A;24%\nB;C;0,64",
        ",A,B,C,Average\nA,.5,.64,.76,.63\nB,.36,.5,.64,.5\nC,.24,.36,.5,.37\nAverage,.37,.5,.63,.5",
    ],
)
def test_a_round_robin_as_people_write_it(text, rate):
    ranked = rate(text)
    assert ranked.players == ["A", "B", "C"]
    assert ranked.elo == pytest.approx([100, 0, -100], abs=0.5)


def test_halves_count_in_a_crosstable_and_in_a_list_of_games(rate):
    assert rate(",A,B\nA,x,1½\nB,½,x").winrates[0, 1] == 0.75
    assert rate("White,Black,Result\nA,B,1-0\nB,A,½-½").winrates[0, 1] == 0.75


def test_a_player_may_be_called_average(rate):
    ranked = rate(CLEAN.replace("c", "Average"))
    assert ranked.players == ["a", "b", "Average"]
    assert ranked.nash == pytest.approx(NASH, abs=1e-5)


def test_a_triangle_that_could_be_winrates_or_payoffs_is_refused(rate):
    with pytest.raises(SelfplayError, match="could be winrates or payoffs"):
        rate(",a,b,c\na,0,.2,.3\nb,,0,.4\nc,,,0")
