"""Long jobs say what they are doing, at level INFO of the logger "maniport"."""

import logging

announce = logging.getLogger("maniport").info
