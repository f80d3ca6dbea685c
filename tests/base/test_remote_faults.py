"""A run in S3 outlasts the store's faults. The store is a mock on loopback."""

import pytest
from botocore.exceptions import EndpointConnectionError
from fsspec.asyn import sync_wrapper
from s3fs import S3FileSystem
from servers import s3_server

import selfplay
from selfplay import Run, SelfplayError, load
from selfplay.base import remote

SMALL = {"agent.games_per_iteration": 2, "agent.network.width": 8}


@pytest.fixture(scope="module")
def server():
    with s3_server() as environment:
        yield environment


@pytest.fixture
def store(server, monkeypatch, tmp_path):
    """Its `fault` is called before each request, with the method and its keywords."""
    for name, value in (server | {"SELFPLAY_CACHE": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)

    class Store:
        fault = None

    call = S3FileSystem._call_s3

    async def faulty(self, method, *arguments, **keywords):
        if Store.fault:
            Store.fault(method, keywords)
        return await call(self, method, *arguments, **keywords)

    monkeypatch.setattr(S3FileSystem, "_call_s3", faulty)
    monkeypatch.setattr(S3FileSystem, "call_s3", sync_wrapper(faulty))
    return Store


def train(url, **options):
    light = {"episodes": 6, "checkpoints": 1, "benchmark_games": 2, "save_every": 0}
    return selfplay.train("kuhn", out=url, quiet=True, settings=SMALL, **light | options)


def unreachable(method, keywords):
    raise EndpointConnectionError(endpoint_url="the store")


def test_a_run_trains_on_while_the_store_is_down_and_then_catches_up(
    store, monkeypatch, tmp_path, capsys
):
    def outage(context):
        store.fault = unreachable if context.episodes in (2, 4) else None

    train("s3://runs/outage", callbacks=outage)
    assert capsys.readouterr().err.count("will be sent later") == 1
    monkeypatch.setenv("SELFPLAY_CACHE", str(tmp_path / "elsewhere"))
    assert Run.open("s3://runs/outage").finished and load("s3://runs/outage").game


def test_a_reader_gets_a_whole_save_while_the_trainer_saves(store, monkeypatch, tmp_path, capsys):
    def train_for(episodes):
        monkeypatch.setenv("SELFPLAY_CACHE", str(tmp_path / "cache"))
        train("s3://runs/busy", episodes=episodes)
        monkeypatch.setenv("SELFPLAY_CACHE", str(tmp_path / "reader"))

    train_for(2)
    fetch = remote._fetch
    later = [8]

    def overtaken(store, key, force):
        if "/saves/" in key and later:  # both of the saves that were listed are then deleted
            train_for(later.pop())
        return fetch(store, key, force)

    monkeypatch.setattr(remote, "_fetch", overtaken)
    run = Run.open("s3://runs/busy")
    assert run.episodes == 8 and run.player().game
    assert not capsys.readouterr().err


def test_keys_may_be_limited_to_the_runs_folder(store):
    def limited(method, keywords):
        if not keywords.get("Key", keywords.get("Prefix", "")).startswith("team/run/"):
            raise PermissionError("Access Denied")

    store.fault = limited
    assert train("s3://runs/team/run", episodes=2).finished
    assert load("s3://runs/team/run/2_iterations.pt").game


def test_the_real_cause_is_named(store):
    def gateway(method, keywords):
        raise OSError(5, "Bad Gateway")

    store.fault = gateway
    with pytest.raises(SelfplayError, match="Bad Gateway"):
        load("s3://runs/any")
