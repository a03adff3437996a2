"""The farm's record on disk: one SQLite file, in which a change is made whole or not at all."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path

from pydantic import ValidationError

from croptally.core.errors import RunError
from croptally.farm.records import Archive, Entry, Filming, Notes, Pick, Record, Row, Unread

RECORD, TABLE, OVERVIEW, GEOJSON = "farm.sqlite", "counts.csv", "overview.html", "rows.geojson"
VERSION = 2  # a version 1 farm has its table and runs, and no record
WAIT_SECONDS = 60  # for another process's change
_MARKS = {
    TABLE: b"name,video,status",
    OVERVIEW: b'<meta name="generator" content="croptally">',
    GEOJSON: b'"generator": "croptally"',
}
_KINDS: dict[str, type[Entry]] = {"filming": Filming, "row": Row, "pick": Pick, "notes": Notes}
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS entries (kind TEXT, key TEXT, json TEXT, PRIMARY KEY (kind, key));
CREATE TABLE IF NOT EXISTS digests (key TEXT PRIMARY KEY, digest TEXT);
PRAGMA user_version = {VERSION};
"""


def is_farm_folder(folder: Path) -> bool:
    return (folder / RECORD).is_file() or is_ours(folder / OVERVIEW) or is_ours(folder / TABLE)


def is_ours(path: Path) -> bool:
    """Whether a farm's table, overview or map is as croptally writes it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARKS[path.name] in file.read(300)


def load(folder: Path, whole: bool = True) -> Record:
    """Unless it is `whole`, the archived filmings are left unread."""
    if not (folder / RECORD).exists():
        return Record()
    with _connected(folder) as database:
        return _read(folder, database, whole)


@contextmanager
def editing(folder: Path, whole: bool = True) -> Iterator[Record]:
    """The record, to change. It is stored if the block succeeds, and other writers wait."""
    if folder.exists() and not os.access(folder, os.W_OK):
        yield load(folder, whole)  # a write-protected farm can still be read
        return
    folder.mkdir(parents=True, exist_ok=True)
    with _connected(folder) as database, database:
        database.execute("BEGIN IMMEDIATE")
        record = _read(folder, database, whole)
        before, unread, archive = _entries(record), record.unread, record.archive
        yield record
        if unread and not record.unread:
            before["filming"] = {**before["filming"], **unread.filmings()}
        if archive and record.archive is archive and _changes_any(before, record, archive.filmings):
            record.archive = None
        for kind, entries in _entries(record).items():
            old = before[kind]
            gone = ((kind, key) for key in old.keys() - entries)
            database.executemany("DELETE FROM entries WHERE kind=? AND key=?", gone)
            database.executemany(
                "INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET json=excluded.json",
                (
                    (kind, key, entry.model_dump_json(exclude_defaults=True))
                    for key, entry in entries.items()
                    if entry is not old.get(key) and entry != old.get(key)
                ),
            )


def known_digests(folder: Path) -> dict[str, str]:
    """Of the files that have been read before, so that old weeks are not read again."""
    if not (folder / RECORD).exists():
        return {}
    with _connected(folder) as database:
        return dict(database.execute("SELECT key, digest FROM digests"))


def keep_digests(folder: Path, digests: Mapping[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with _connected(folder) as database, database:
        database.executemany("REPLACE INTO digests VALUES (?, ?)", digests.items())


@contextmanager
def _connected(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / RECORD
    try:
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise RunError(f"{path}: format {version} needs a newer croptally")
            if not version:
                database.executescript(_SCHEMA)
            yield database
    except sqlite3.Error as error:
        raise RunError(f"{path}: {error}") from error


def _read(folder: Path, database: sqlite3.Connection, whole: bool) -> Record:
    if not database.in_transaction:
        database.execute("BEGIN")  # so that the archive and the entries are of one moment
    stored = database.execute("SELECT json FROM entries WHERE kind='archive'").fetchone()
    record = Record(archive=stored and _parse_archive(stored[0]))
    archived = record.archive.filmings if record.archive and not whole else {}
    keys = sorted(database.execute("SELECT rowid, kind, key FROM entries WHERE kind!='archive'"))
    if archived:
        order = [key for _, kind, key in keys if kind == "filming"]
        record.unread = Unread(order, cache(partial(_load_filmings, folder, archived)))
    wanted = [number for number, kind, key in keys if kind != "filming" or key not in archived]
    query = "SELECT kind, entries.json FROM json_each(?) CROSS JOIN entries ON entries.rowid=value"
    for kind, text in database.execute(query, [json.dumps(wanted)]):
        try:
            entry = _parse(kind, text)
        except (KeyError, ValidationError) as error:
            raise sqlite3.DataError(f"a {kind} is damaged") from error
        match entry:
            case Filming():
                record.filmings[entry.name] = entry
            case Row():
                record.rows[entry.key] = entry
            case Pick():
                record.picks[entry.key] = entry
            case Notes():
                record.notes = entry
    return record


def _load_filmings(folder: Path, names: Collection[str]) -> dict[str, Filming]:
    return {name: filming for name, filming in load(folder).filmings.items() if name in names}


@lru_cache(maxsize=1)
def _parse_archive(text: str) -> Archive | None:
    try:
        return Archive.model_validate_json(text)
    except ValidationError:  # it is worked out again
        return None


@lru_cache(maxsize=2**15)  # a season's filmings, which the app reads at every look
def _parse(kind: str, text: str) -> Entry:
    return _KINDS[kind].model_validate_json(text)


def _entries(record: Record) -> dict[str, Mapping[str, Entry]]:
    """By kind and key."""
    return {
        "filming": dict(record.filmings),
        "row": {repr(key): row for key, row in record.rows.items()},
        "pick": {repr((str(p.date), *key[1:])): p for key, p in record.picks.items()},
        "notes": {"": record.notes},
        "archive": {"": record.archive} if record.archive else {},
    }


def _changes_any(
    before: Mapping[str, Mapping[str, Entry]], record: Record, names: Collection[str]
) -> bool:
    old, new = before["filming"], record.filmings
    return [old.get(name) for name in names] != [new.get(name) for name in names]
