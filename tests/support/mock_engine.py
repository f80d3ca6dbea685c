"""A stand-in for an outside engine: `mock_engine.py PROTOCOL LOG [FAULT [AT_MOVE]]`.

Over GTP it plays the first free cell of a Hex board, and over UCI its part in the fool's mate. It
appends its process id and each command to LOG. The fault comes at its move number AT_MOVE.
"""

import os
import sys
import time

FOOLS_MATE = ["f2f3", "e7e5", "g2g4", "d8h4"]


def command(protocol, log, *faults, settings=""):
    """The player's name that starts this file."""
    import shlex

    words = [sys.executable, "-I", "-S", __file__, protocol, str(log), *map(str, faults)]
    return f"{protocol}:{settings} {shlex.join(words)}"


def heard(log):
    """By process id, the commands that each mock got."""
    commands = {}
    for line in log.read_text().splitlines():
        pid, _, text = line.partition(" ")
        commands.setdefault(int(pid), []).append(text)
    return commands


class Mock:
    def __init__(self, log, fault="", at_move="1"):
        self.log = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.fault = fault
        self.moves_to_fault = int(at_move)

    def note(self, text):
        os.write(self.log, f"{os.getpid()} {text}\n".encode())

    def commands(self):
        self.note("started")
        if self.fault == "stillborn":
            sys.exit("no weights file")
        if self.fault == "mute":
            time.sleep(600)
        for line in sys.stdin:
            self.note(line.strip())
            yield line.split()

    def move(self, proper, illegal):
        self.moves_to_fault -= 1
        if self.moves_to_fault > 0:
            return proper
        if self.fault == "stray":
            os.setpgid(0, 0)
        if self.fault in ("hang", "stray"):
            os.fork()  # an engine behind a script is a grandchild of ours
            self.note("hanging")
            time.sleep(600)
        if self.fault == "crash":
            print("out of memory", file=sys.stderr, flush=True)
            os._exit(3)
        return {"resign": "RESIGN", "illegal": illegal}.get(self.fault, proper)

    def gtp(self):
        print("Mock engine, at your service\n", flush=True)
        cells = []
        taken = []
        for name, *arguments in self.commands():
            answer = "="
            if name == "boardsize":
                lines = range(int(arguments[0]))
                cells = [f"{chr(97 + column)}{row + 1}" for row in lines for column in lines]
            elif name == "clear_board":
                taken = []
            elif name == "play":
                taken.append(arguments[1])
                answer = "? illegal move" if self.fault == "refuse" else "="
            elif name == "genmove":
                taken.append(self.move(next(cell for cell in cells if cell not in taken), "z99"))
                answer = f"= {taken[-1].upper()}"
            print(f"{answer}\r\n\r\n", end="", flush=True)

    def uci(self):
        plies = 0
        for name, *arguments in self.commands():
            if name == "uci":
                print("option name UCI_Elo type spin default 1500 min 1000 max 2000")
                print("option name UCI_LimitStrength type check default false")
                print("option name Own Book type check default true")
                print("uciok", flush=True)
            elif name == "isready":
                print("readyok", flush=True)
            elif name == "position":
                plies = len(arguments[2:])
            elif name == "go":
                print(f"bestmove {self.move(FOOLS_MATE[plies], 'a1a8')}", flush=True)


if __name__ == "__main__":
    getattr(Mock(*sys.argv[2:]), sys.argv[1])()
