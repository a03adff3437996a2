"""The workflows behind the Python API, the command line and the app."""
