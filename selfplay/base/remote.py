"""Runs and players at URLs such as `s3://bucket/run`, through a local cache that mirrors the keys.

Everything else reads and writes the mirror as a plain folder. Credentials and the endpoint come
from the environment alone, so they are never among a run's settings.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import md5, sha256
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from selfplay.base import storage
from selfplay.base.errors import SelfplayError, required
from selfplay.base.messages import say

LOCK_SECONDS = 300
ATTEMPTS = 10  # at reading a whole save


class StoreFailure(SelfplayError):
    """The store cannot be reached, or refuses."""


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
        # A trainer may save meanwhile, and delete the files of the save that is being fetched.
        for attempts_left in reversed(range(ATTEMPTS)):
            if _mirror(store, prefix, force_download, is_last=not attempts_left):
                break
    return _cache() / prefix


def _mirror(store: Any, prefix: str, force: bool, is_last: bool) -> bool:
    """Gives whether it has a whole save. Manifests are fetched first, and written last."""
    held = _keys_in(_cache() / prefix)

    def stale(listed: dict[str, str]) -> list[str]:
        changed = {key for key in {*held, *listed} if listed.get(key) != _stamp(key).get("tag")}
        missing = listed.keys() - held
        return _manifests_last({*held, *listed} if force else changed | missing)

    listed = _listing(store, prefix)
    fetched = {key: _fetch(store, key, force) for key in stale(listed) if _is_manifest(key)}
    if fetched:  # all that they name was there before them
        listed = _listing(store, prefix)
    others = [key for key in stale(listed) if not _is_manifest(key)]
    for key in sorted(others, key=lambda key: "/saves/" not in key):  # those go soonest
        _keep(key, _fetch(store, key, force))
    moved_on = [key for key, got in fetched.items() if got and _tag(store, key) != got.tag]
    if not is_last and not all(_has_its_save(key, fetched[key]) for key in moved_on):
        return False
    for key, got in fetched.items():
        _keep(key, got)
    return True


def _has_its_save(key: str, manifest: "_Fetched | None") -> bool:
    if manifest is None or manifest.data is None:
        return True
    saves = (_cache() / key).parent / "saves"
    number = json.loads(manifest.data).get("save")
    return all((saves / f"{number}-{name}.pt").exists() for name in ("players", "learners"))


def publish(folder: Path) -> None:
    """If `folder` is a mirror, send its changes: new keys, then manifests, then deletions."""
    if not folder.is_relative_to(_cache()):
        return
    prefix = folder.relative_to(_cache()).as_posix()
    held = _keys_in(folder)
    with _store(prefix) as store:
        listed = _listing(store, prefix)
        for key in filter(_is_manifest, held & listed.keys()):
            if listed[key] not in (_stamp(key).get("tag"), _stamp(key).get("sending")):
                raise SelfplayError(
                    f"another machine has written to s3://{key} since this one read it; stop one "
                    "of the two, and run the command again to go on from that save"
                )
        for key in _manifests_last(held):
            if _stamp(key).get("file") != _version(key):
                _upload(store, key)
        for key in listed.keys() - held:
            if _stamp(key):  # it was here once, so it has been deleted
                store.rm_file(key)
                _stamp_file(key).unlink()


class Uploads:
    """Publishes a run's saves. While the store is out of reach, they wait in the mirror."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_behind = False

    def attempt(self, must_succeed: bool) -> None:
        try:
            publish(self._folder)
        except StoreFailure as failure:
            if must_succeed:
                raise
            if not self._is_behind:
                say(f"Warning: {failure}. The save is in {self._folder}, and will be sent later.")
            self._is_behind = True
        else:
            self._is_behind = False


def shown(path: Path) -> str:
    """`path` as the user knows it: for a mirror, its URL."""
    mirrored = path.is_relative_to(_cache())
    return f"s3://{path.relative_to(_cache()).as_posix()}" if mirrored else str(path)


class _Fetched(NamedTuple):
    tag: str | None  # None if the object has gone
    data: bytes | None
    stamp: dict[str, Any]  # as it was then


def _fetch(store: Any, key: str, force: bool) -> _Fetched | None:
    """None if the mirror has the object as it is."""
    with _lock(key):  # the listing may be older than another process's upload
        stamp = _stamp(key)
        tag = _tag(store, key)
        is_ours = tag in (stamp.get("tag"), stamp.get("sending"))
        if tag and is_ours and (_cache() / key).exists() and not force:
            return None
        with suppress(FileNotFoundError):
            if tag:
                return _Fetched(tag, store.cat_file(key), stamp)
        return _Fetched(None, None, stamp)


def _keep(key: str, fetched: _Fetched | None) -> None:
    with _lock(key):
        if fetched is None or fetched.stamp != _stamp(key):  # another process has a newer one
            return
        if fetched.data is not None:
            storage.write_bytes(_cache() / key, fetched.data)
            _set_stamp(key, tag=fetched.tag, file=_version(key))
        elif fetched.stamp.get("tag"):
            (_cache() / key).unlink(missing_ok=True)
            _stamp_file(key).unlink()


def _upload(store: Any, key: str) -> None:
    path = _cache() / key
    with _lock(key):
        version = _version(key)  # first, since a log may grow as it is sent
        if _is_manifest(key):  # it may arrive although the answer is lost
            sending = f'"{md5(path.read_bytes(), usedforsecurity=False).hexdigest()}"'
            _set_stamp(key, **_stamp(key) | {"sending": sending})
        store.put_file(str(path), key)
        _set_stamp(key, tag=_tag(store, key), file=version)


def _listing(store: Any, prefix: str) -> dict[str, str]:
    """The tags at and below `prefix`, by key. The user may be allowed to see nothing else."""
    bucket, _, path = prefix.partition("/")
    request = {"Bucket": bucket, "Prefix": f"{path}/" if path else ""}
    tags: dict[str, str] = {}
    while True:
        try:
            page = store.call_s3("list_objects_v2", **request)
        except FileNotFoundError:
            raise SelfplayError(f"there is no bucket '{bucket}'") from None
        tags |= {f"{bucket}/{each['Key']}": each["ETag"] for each in page.get("Contents", ())}
        if not page.get("IsTruncated"):
            break
        request["ContinuationToken"] = page["NextContinuationToken"]
    if path and not tags:  # then it may be one file
        with suppress(PermissionError):  # as keys for what lies below it are told
            tag = _tag(store, prefix)
            return {prefix: tag} if tag else {}
    return tags


def _is_manifest(key: str) -> bool:
    return key.endswith(f"/{storage.MANIFEST}")


@contextmanager
def _store(prefix: str) -> Iterator[Any]:
    required("s3fs", "s3")
    import fsspec
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield fsspec.filesystem("s3", use_listings_cache=False, skip_instance_cache=True)
    except (OSError, BotoCoreError, ClientError) as error:
        raise StoreFailure(f"cannot use s3://{prefix}: {error}") from None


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
    return sorted(plain, key=lambda key: (_is_manifest(key), key))


def _tag(store: Any, key: str) -> str | None:
    """The object's ETag, which changes with its content; None if there is no such object."""
    bucket, _, path = key.partition("/")
    try:
        return str(store.call_s3("head_object", Bucket=bucket, Key=path)["ETag"])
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


def _set_stamp(key: str, **stamp: Any) -> None:
    storage.write_text(_stamp_file(key), json.dumps(stamp))


def _lock(key: str) -> FileLock:
    return FileLock(_stamp_file(key).with_suffix(".lock"), timeout=LOCK_SECONDS)
