"""The release, as runs record it."""

VERSION = "0.2.0"
