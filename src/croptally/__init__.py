"""Count flowers, buds and fruit by stage of maturity from a video of a crop row."""

import lazy_loader

from croptally.core.version import VERSION

__version__ = VERSION

# __init__.pyi lists the public names. Each is imported on first use, to keep start-up quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
