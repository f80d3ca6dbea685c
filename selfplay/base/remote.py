"""Runs and players at URLs such as `s3://bucket/run`, through a local cache that mirrors the keys.

Everything else reads and writes the mirror as a plain folder. Credentials and the endpoint come
from the environment alone, so they are never among a run's settings.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock

from selfplay.base import storage
from selfplay.base.errors import SelfplayError, required

LOCK_SECONDS = 300


def is_url(source: str | os.PathLike[str]) -> bool:
    return os.fspath(source).lower().startswith("s3://")


def local(source: str | os.PathLike[str], force_download: bool = False) -> Path:
    """The path of `source`: itself or, for a URL, its mirror, brought up to date."""
    if not is_url(source):
        return Path(source).expanduser()
    prefix = os.fspath(source)[len("s3://") :].rstrip("/")
    if "@" in prefix.partition("/")[0] or "?" in prefix:
        raise SelfplayError(
            "an s3:// URL may not hold credentials or options; set AWS_ACCESS_KEY_ID, "
            "AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL instead"
        )
    if not all(map(_plain, prefix.split("/"))):
        raise SelfplayError(f"write {source} as s3://BUCKET/FOLDER")
    with _store(prefix) as store:
        bucket = prefix.partition("/")[0]
        if not store.exists(bucket):
            raise SelfplayError(f"there is no bucket '{bucket}', or these keys may not use it")
        held = _keys_in(_cache() / prefix)
        listed = store.find(prefix, detail=True)
        for key in _manifests_last({*held, *listed}):
            tag = listed.get(key, {}).get("ETag")
            changed = tag != _stamp(key).get("tag")
            missing = tag is not None and key not in held
            if force_download or changed or missing:
                _download(store, key, force_download)
    return _cache() / prefix


def publish(folder: Path) -> None:
    """If `folder` is a mirror, send its changes: new keys, then manifests, then deletions."""
    if not folder.is_relative_to(_cache()):
        return
    prefix = folder.relative_to(_cache()).as_posix()
    with _store(prefix) as store:
        held = _keys_in(folder)
        listed = store.find(prefix, detail=True)
        for key in held:
            ours = _stamp(key).get("tag")
            theirs = listed.get(key, {}).get("ETag")
            if key.endswith(f"/{storage.MANIFEST}") and theirs not in (ours, None):
                raise SelfplayError(
                    f"another machine has written to s3://{key} since this one read it; stop one "
                    "of the two, and run the command again to go on from that save"
                )
        for key in _manifests_last(held):
            if _stamp(key).get("file") != _version(key):
                with _lock(key):
                    version = _version(key)  # first, since a log may grow as it is sent
                    store.put_file(str(_cache() / key), key)
                    _set_stamp(key, _tag(store, key), version)
        for key in listed.keys() - held:
            if _stamp(key):  # it was here once, so it has been deleted
                store.rm_file(key)
                _stamp_file(key).unlink()


def shown(path: Path) -> str:
    """`path` as the user knows it: for a mirror, its URL."""
    mirrored = path.is_relative_to(_cache())
    return f"s3://{path.relative_to(_cache()).as_posix()}" if mirrored else str(path)


def _download(store: Any, key: str, force: bool) -> None:
    with _lock(key):  # the listing may be older than another process's upload
        tag = _tag(store, key)
        path = _cache() / key
        if tag is None and _stamp(key):
            path.unlink(missing_ok=True)
            _stamp_file(key).unlink()
        elif tag and (force or tag != _stamp(key).get("tag") or not path.exists()):
            storage.write_bytes(path, store.cat_file(key))
            _set_stamp(key, tag, _version(key))


@contextmanager
def _store(prefix: str) -> Iterator[Any]:
    required("s3fs", "s3")
    import fsspec
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield fsspec.filesystem("s3", use_listings_cache=False, skip_instance_cache=True)
    except (OSError, BotoCoreError, ClientError) as error:
        raise SelfplayError(f"cannot use s3://{prefix}: {error}") from None


def _cache() -> Path:
    """Servers may have buckets of one name, so each has a folder of its own."""
    home = Path(os.environ.get("SELFPLAY_CACHE", "~/.cache/selfplay")).expanduser().absolute()
    server = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
    return home / f"s3-{sha256(server.encode()).hexdigest()[:8]}"


def _plain(name: str) -> bool:
    """Not a lock, a partial file or a way out of the mirror."""
    return bool(name) and not name.startswith(".") and "\\" not in name


def _keys_in(path: Path) -> set[str]:
    files = (file for file in (path, *path.rglob("*")) if file.is_file())
    return {file.relative_to(_cache()).as_posix() for file in files if _plain(file.name)}


def _manifests_last(keys: set[str]) -> list[str]:
    plain = (key for key in keys if all(map(_plain, key.split("/"))))
    return sorted(plain, key=lambda key: (key.endswith(f"/{storage.MANIFEST}"), key))


def _tag(store: Any, key: str) -> str | None:
    """The object's ETag, which changes with its content; None if there is no such object."""
    try:
        return str(store.info(key, refresh=True)["ETag"])
    except FileNotFoundError:
        return None


def _version(key: str) -> list[int]:
    status = (_cache() / key).stat()
    return [status.st_mtime_ns, status.st_size]


def _stamp_file(key: str) -> Path:
    return _cache() / ".stamps" / sha256(key.encode()).hexdigest()[:32]


def _stamp(key: str) -> dict[str, Any]:
    """The object's `tag` and the mirrored `file`'s version, when the two were last the same."""
    file = _stamp_file(key)
    return dict(json.loads(file.read_bytes())) if file.exists() else {}


def _set_stamp(key: str, tag: str | None, version: list[int]) -> None:
    storage.write_text(_stamp_file(key), json.dumps({"tag": tag, "file": version}))


def _lock(key: str) -> FileLock:
    return FileLock(_stamp_file(key).with_suffix(".lock"), timeout=LOCK_SECONDS)
