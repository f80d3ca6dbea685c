"""The protocols and records of Go, Hex, Othello and chess programs: GTP, UCI, SGF and PGN."""
