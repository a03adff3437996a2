"""Count flowers, buds and fruit by stage of maturity from a video of a crop row."""

__version__ = "0.1.0"
