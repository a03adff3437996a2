"""Checking a set of labelled photos."""

from collections.abc import Iterable

from croptally.core.errors import InputError


def parse_renames(rules: Iterable[str]) -> dict[str, str | None]:
    """From rules such as `half ripe=red`, or `stalk=` to drop a stage."""
    renames = {}
    for rule in rules:
        old, equals, new = rule.rpartition("=")
        if not (equals and old.strip()):
            raise InputError(f"--rename {rule}: write OLD=NEW, or OLD= to drop a stage")
        renames[old.strip()] = new.strip() or None
    return renames
