import json
import threading
from contextlib import closing
from http.client import HTTPConnection

import browser
import numpy as np
import pytest
from click.testing import CliRunner
from toy_environments import Target
from toy_games import ThreeSeats
from toy_plugins import leftmost

import selfplay
from selfplay import SelfplayError, make_task
from selfplay.cli import main
from selfplay.play.opponents import Opponents
from selfplay.play.server import MOST_BYTES, Server
from selfplay.play.session import MOST_SIMULATIONS, Session

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def serve():
    servers = []

    def start(game, player=leftmost, source=""):
        opponents = Opponents(selfplay.load(player), source)
        session = Session(make_task(game), opponents, np.random.default_rng(0))
        servers.append(server := Server(session))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        return server, session

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def ask(server, body=None, path=None, **headers):
    if path is None:
        path = f"/{server.token}/" + "game" * (body is not None)
    text = body if body is None or isinstance(body, bytes) else json.dumps(body)
    with closing(HTTPConnection("127.0.0.1", server.server_port)) as connection:
        connection.request("GET" if body is None else "POST", path, text, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def test_the_server_answers_only_its_own_page(serve):
    server, session = serve("tictactoe")
    status, page, headers = ask(server)
    assert (status, server.server_address[0]) == (200, "127.0.0.1")
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "http" not in page
    move = {"do": "play", "action": 4}
    refused = [
        ask(server, path="/"),
        ask(server, path=f"/{server.token}/../server.py"),
        ask(server, Host="elsewhere.test"),
        ask(server, move, path="/game"),
        ask(server, move, path="/guess/game"),
        ask(server, move, Host=f"elsewhere.test:{server.server_port}"),
        ask(server, move, Origin="http://elsewhere.test"),
        ask(server, move, Origin="null"),
    ]
    assert {answer[0] for answer in refused} == {403}
    assert session.position.moves == ()
    assert ask(server, move, Origin=f"http://{server.hosts[0]}")[0] == 200


def test_the_server_refuses_bad_requests_and_goes_on(serve):
    server, session = serve("tictactoe")
    ask(server, {"do": "play", "action": 4})
    assert "not your turn" in ask(server, {"do": "play", "action": 5})[1]
    ask(server, {"do": "reply"})
    bad = [
        *({"do": "play", "action": wrong} for wrong in (4, 9, -1, 10**30, True, 1.0, "1", [1])),
        {"do": "choose", "simulations": MOST_SIMULATIONS + 1},
        {"do": "choose", "opponent": "/a/file.pt"},
        {"do": "begin", "side": 2},
        {"do": "dance"},
        {"do": "look", "more": 1},
        [],
        b"{",
        b"\xff\xfe\xfd",
        b"[" * 10_000,
    ]
    for body in bad:
        status, text, _ = ask(server, body)
        assert (status, list(json.loads(text))) == (400, ["error"]), body
    assert ask(server, b"", **{"Content-Length": str(MOST_BYTES + 1)})[0] == 413
    assert ask(server, b"", **{"Content-Length": "-1"})[0] == 411
    assert session.position.moves == (4, 0)
    with pytest.raises(SelfplayError, match=f"cannot serve on port {server.server_port}"):
        Server(session, server.server_port)


def test_the_command_serves_the_address_that_it_prints(monkeypatch):
    answers, serve_forever = [], Server.serve_forever

    def look_and_stop(server):
        threading.Thread(target=serve_forever, args=[server, 0.01]).start()
        answers.extend([server.url, json.loads(ask(server, {"do": "look"})[1])])
        server.shutdown()
        raise KeyboardInterrupt

    monkeypatch.setattr(Server, "serve_forever", look_and_stop)
    result = CliRunner().invoke(main, "play random --game othello --side white --no-browser")
    assert result.exit_code == 0
    assert answers[0] in result.stdout
    assert (answers[1]["game"], answers[1]["side"]) == ("othello", 1)


@pytest.fixture(scope="module")
def page():
    with browser.page(reduced_motion="reduce") as opened:
        yield opened


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def visit(page, server):
    page.goto(server.url)
    settle(page)


def click(page, *targets):
    for target in targets:
        page.click(f'[data-action="{target}"]' if isinstance(target, int) else target)
        settle(page)


def count(page, selector):
    return page.locator(selector).count()


def test_a_whole_game_of_connect_four_by_clicks(page, serve):
    server, session = serve("connect4")
    visit(page, server)
    click(page, 3, 6, "#undo", 3)
    assert session.position.moves == (3, 0, 3, 0)
    assert count(page, ".odds") == 0
    click(page, "#insight", 3)
    assert page.locator(".odds").all_inner_texts() == ["100%", *["0%"] * 6]
    assert page.inner_text("#thought .chosen").split() == ["a", "100%"]
    click(page, 3)
    assert page.inner_text("#status") == "You win"
    assert count(page, '[data-action="3"] .seat0.won') == 4
    assert count(page, ".board button:enabled") == 0
    click(page, "#sides button:has-text('Yellow')")
    assert (session.position.moves, count(page, ".piece")) == ((0,), 1)


def test_a_run_with_markup_in_its_name_at_tic_tac_toe(page, serve, train):
    run = train("tictactoe", "ppo", "delta-uniform", episodes=8, out=MARKUP)
    server, session = serve("tictactoe", run.path, str(run.path))
    visit(page, server)
    assert page.locator("option").first.inner_text().endswith(MARKUP)
    assert count(page, "img") == 0
    page.select_option("#opponent", index=count(page, "option") - 1)
    settle(page)  # or its answer could overwrite what is typed next
    for budget in (20, MOST_SIMULATIONS + 1):
        page.fill("#simulations", str(budget))
        page.press("#simulations", "Enter")
        settle(page)
    assert session.player.describe()["simulations"] == 20
    assert session.player.name == str(run.menagerie[-1])
    while not session.over:
        click(page, ".board button:enabled >> nth=0")
    assert count(page, ".piece") == len(session.position.moves) >= 5


def test_othello_fits_a_narrow_window_and_offers_a_pass(page, serve):
    server, session = serve("othello")
    page.set_viewport_size({"width": 340, "height": 700})
    visit(page, server)
    assert count(page, ".board button:enabled") == 4
    click(page, 19)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.set_viewport_size({"width": 1200, "height": 800})
    while session.position.legal_actions != [64]:
        session.play(session.position.legal_actions[0])
        session.reply()
    visit(page, server)
    passes = session.position.moves.count(64)
    click(page, "#actions button:has-text('pass')")
    assert session.position.moves.count(64) == passes + 1


def test_the_agents_card_stays_face_down_until_the_showdown(page, serve, scripted):
    server, session = serve("leduc", scripted(1))
    visit(page, server)
    click(page, "#insight", "#actions button:has-text('bet')")
    assert (count(page, "#theirs .down"), count(page, ".down")) == (1, 1)
    assert "Hidden" in page.inner_text("#thought")
    click(page, "#actions button:has-text('check')")
    assert page.inner_text("#theirs .card b") == "JQK"[session.position.moves[1] // 2]
    assert page.inner_text("#thought .chosen").split() == ["check", "100%"]


class Marked(ThreeSeats):
    def text(self, state, seat):
        return MARKUP

    def action_name(self, seat, action):
        return f"{MARKUP}{action}"


def test_any_other_game_gets_text_and_buttons(page, serve):
    visit(page, serve(Marked)[0])
    click(page, "#insight", 1)
    assert (page.inner_text("#view pre"), page.inner_text("#status")) == (MARKUP, "You win 1")
    assert page.locator("#log li").all_inner_texts() == [f"{MARKUP}{a}" for a in (1, 0, 0)]
    assert count(page, "img") == 0

    visit(page, serve("rps")[0])
    click(page, "#actions button:has-text('paper')")
    assert page.inner_text("#status") == "You win"
    page.wait_for_function("() => document.querySelector('#view img').naturalWidth > 0")

    server, session = serve(make_task(Target, actions="mixed", workers=0), "random")
    visit(page, server)
    page.select_option("#actions select", "2")
    page.fill("#actions input", "-0.5")
    click(page, "#actions button")
    assert session.position.moves[-1] == [2, -0.5]


def test_an_agents_failure_is_shown(page, serve):
    visit(page, serve("tictactoe", lambda observation, legal: MARKUP)[0])
    click(page, 4)
    assert f"chose '{MARKUP}'" in page.inner_text("#error")
    click(page, "#undo")
    assert (page.is_hidden("#error"), count(page, ".piece")) == (True, 0)
