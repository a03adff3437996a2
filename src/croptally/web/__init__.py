"""The local app and its JSON API."""
