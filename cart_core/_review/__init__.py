"""Whether a model holds up: on a later period, and on other samples of its training rows."""

from .comparing import compare
from .comparison import Comparison
from .refitting import stability
from .stable_cuts import Stability

__all__ = ["Comparison", "Stability", "compare", "stability"]
