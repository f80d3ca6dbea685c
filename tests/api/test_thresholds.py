import json

import pytest
import torch

from selfplay import Run, SelfplayError, load, train_curriculum, train_until


def test_training_ends_at_the_threshold(tmp_path, scripted):
    seen = []
    watch = [lambda context: seen.append(context.metrics.get("Testing/victory_fraction"))]
    achieved, steps, seconds = train_until(
        "ppo", "rps", 0.8, 50, None, 200, max_steps=20_000, against=scripted(0), quiet=True,
        out=tmp_path, callbacks=watch, settings={"agent.games_per_iteration": 100},
    )  # fmt: skip
    assert (achieved, steps, seconds) == (True, 100 * len(seen), Run.open(tmp_path).seconds)
    assert set(seen[::2]) == {None}
    assert max(seen[1:-1:2]) < 0.8 <= seen[-1]


def test_an_unreachable_threshold_is_reported(tmp_path):
    result = train_until("ppo", "rps", 1, 100, max_steps=300, out=tmp_path / "a", quiet=True)
    assert not result.achieved
    assert result.steps == 400
    assert not train_until("ppo", "rps", 1, 100, 0.2, out=tmp_path / "b", quiet=True).achieved
    with pytest.raises(SelfplayError, match="victory_threshold"):
        train_until("ppo", "rps", 80)


def test_a_curriculum_carries_one_model_and_reports_failure(tmp_path, scripted):
    stages = [
        {"game": {"rounds": rounds}, "threshold": threshold, "episodes": 3000}
        for rounds, threshold in [(1, 0.8), (5, 4), (2, 3), (1, 0)]
    ]
    same = {"out": tmp_path, "against": scripted(0), "quiet": True}
    done = train_curriculum("ppo", "rps", stages, **same)
    assert not done.achieved
    assert [run.finished for run in done.runs] == [*["reached its threshold"] * 2, "budget spent"]
    assert done.runs[1].settings["options"]["init"] == str(done.runs[0].path)
    assert done.runs[1].episodes < done.runs[0].episodes
    again = train_curriculum("ppo", "rps", stages[:2], **same)
    assert again.achieved
    assert torch.equal(*(load(d.runs[1]).network.head.weight for d in (done, again)))


def test_a_run_with_the_first_releases_settings_resumes(tmp_path):
    same = {"max_steps": 300, "out": tmp_path, "quiet": True}
    train_until("ppo", "tictactoe", 1, 100, callbacks=[lambda context: context.stop()], **same)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["given"].pop("version")
    manifest["given"]["agent"]["games_per_iteration"] = 50
    for scheme in manifest["given"]["scheme"], manifest["resolved"]["scheme"]:
        del scheme["benchmark"]
        scheme["training_episodes"] = 10**12
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert train_until("ppo", "tictactoe", 1, 100, **same).steps >= 300
    assert Run.open(tmp_path).scheme_state["benchmarks"] == []


@pytest.mark.parametrize(("threshold", "achieved"), [(5, True), (400, False)])
def test_a_game_without_a_winner_is_judged_by_its_return(threshold, achieved, tmp_path):
    same = {"max_steps": 300, "out": tmp_path, "quiet": True}
    assert train_until("ppo", "gym:CartPole-v1", threshold, **same).achieved == achieved


def test_a_stage_may_be_passed_on_wins_against_each_of_its_own_opponents(tmp_path):
    same = {"winrate": 0.9, "games": 50, "episodes": 3000}
    stages = [same | {"against": "rps-rock"}, same | {"against": ["rps-rock", "rps-paper"]}]
    done = train_curriculum("ppo", "rps", stages, out=tmp_path, quiet=True)
    assert [run.finished for run in done.runs] == ["reached its threshold", "budget spent"]
    with pytest.raises(SelfplayError, match="either threshold"):
        train_curriculum("ppo", "rps", [{"episodes": 1}], out=tmp_path / "other")
