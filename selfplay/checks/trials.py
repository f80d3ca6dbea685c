"""What a plug-in is tried with. These are only defaults: no check depends on their names."""

GAMES = ("tictactoe", "kuhn", "rps")  # with turns, with hidden cards, and with joint moves
BOARD_GAME = "connect4"  # large enough for any network body
AGENT = "ppo"  # it suits every game, and takes extensions
ARCHIVING_SCHEME = "delta-uniform"  # so that an agent's players are stored and met again
