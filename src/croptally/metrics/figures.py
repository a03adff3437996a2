"""What every Matplotlib figure shares."""

import io
import warnings
from contextlib import AbstractContextManager

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure

# Matplotlib's own font has no Chinese, Japanese or Korean letters.
FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "Microsoft YaHei", "PingFang SC")


def styled() -> AbstractContextManager[None]:
    installed = set(font_manager.get_font_names())
    fonts = [font for font in FONTS if font in installed]
    # A dollar sign in a stage's name is not mathematics.
    return rc_context({"font.family": fonts, "text.parse_math": False})


def encoded(figure: Figure, format: str = "png") -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(data, format=format, dpi=120)
    return data.getvalue()
