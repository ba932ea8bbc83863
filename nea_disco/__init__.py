"""Essay scoring with a discourse-aware encoder, pre-trained on unscored essays.

The names in `__all__` and the commands are the public interface. The modules under this package are not.
"""

from typing import TYPE_CHECKING, Any

from nea_disco.errors import NeaDiscoError

if TYPE_CHECKING:
    from nea_disco.api import Encoder, Scorer, read_essays

__all__ = ["Encoder", "NeaDiscoError", "Scorer", "read_essays"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """They load on first use, so that `--help` does not wait for NumPy and pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from nea_disco import api

    return getattr(api, name)
