"""What a scheme may rely on: the protocol, typed state, and the released members of its bases."""

import pytest
from stored import stop_at

from selfplay import Scheme, SelfplayError
from selfplay.methods.context import SchemeContext, SchemeState
from selfplay.schemes.psro import PSRO


class Tally(SchemeState):
    games: int
    sizes: list[int]


class Counting(Scheme):
    def begin(self, context):
        Tally(context).games = 0
        Tally(context).sizes = []

    def update(self, context, played):
        tally = Tally(context)
        tally.games += len(played.returns)
        tally.sizes.append(len(played.returns))


def test_typed_state_is_the_runs_json_and_survives_a_stop(train):
    same = {"episodes": 6, "settings": {"agent.games_per_iteration": 2}}
    train("rps", "ppo", Counting(), callbacks=stop_at(2), **same)
    assert train("rps", "ppo", Counting(), **same).scheme_state == {"games": 6, "sizes": [2, 2, 2]}


def test_a_field_that_was_not_declared_is_refused(train):
    def misspell(context):
        Tally(context).gaems = 1

    with pytest.raises(SelfplayError, match="did you mean 'games'"):
        train("rps", "ppo", Counting(), episodes=1, callbacks=[misspell])


def test_a_subclass_can_still_change_the_state_as_a_dict(train):
    class Latest(PSRO):
        def extend(self, context, **statistics):
            super().extend(context, **statistics)
            context.state["mixtures"] = [{context.menagerie.ids()[-1]: 1.0}] * 2

    run = train("rps", "ppo", Latest(responses=3, payoff_games=2), episodes=12)
    faced = [list(entry["opponent_picks"]) for entry in run.scheme_state["statistics"][1:]]
    assert faced == [[path.relative_to(run.path).as_posix()] for path in run.menagerie[:-1]]


def test_the_context_has_every_member_of_the_protocol(train):
    members = [*SchemeContext.__annotations__, *vars(SchemeContext)]
    found = {}

    def look(context):
        found.update({name: hasattr(context, name) for name in members if name[0] != "_"})

    train("rps", episodes=1, callbacks=[look])
    assert found and all(found.values())
