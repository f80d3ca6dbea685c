"""The one table of particular games: what other libraries call ours, and how theirs differ."""

#: OpenSpiel's names for our games. With their default parameters, they number actions and chance
#: outcomes as ours do.
OPENSPIEL_NAMES = {
    "tic_tac_toe": "tictactoe",
    "connect_four": "connect4",
    "othello": "othello",
    "kuhn_poker": "kuhn",
    "leduc_poker": "leduc",
    "euchre": "euchre",
    "liars_dice": "liars-dice",
}

#: Our games that PettingZoo has too, and the direction in which it lists their rows.
PETTINGZOO_ROWS = {"connect4": -1, "tictactoe": 1}

#: Gym ids that also name a game of ours, as `registry.plain` spells them, with the settings that
#: make the two alike.
GYM_ID_SETTINGS = {"rockpaperscissorsv0": {"rounds": 10}}

#: Gym ids that a package registers when it is imported: the package, and the extra that has it.
GYM_PACKAGES = {
    "Connect4-v0": ("gym_connect4", "regym"),
    "RockPaperScissors-v0": ("gym_rock_paper_scissors", "regym"),
}
