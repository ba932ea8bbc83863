"""Essay scoring with a discourse-aware encoder, pre-trained on unscored essays.

The names in `__all__` and the commands are the public interface. The modules under this package are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nea_disco.errors import ConfigError, InputError, ModelFileError, NeaDiscoError, OutputError, TrainingError

if TYPE_CHECKING:
    from nea_disco.api import Encoder, Proofreader, Scorer, Tagger, read_essays
    from nea_disco.estimators import EssayRegressor, EssayVectorizer, qwk, qwk_scorer

__all__ = ["Encoder", "Proofreader", "Scorer", "Tagger", "read_essays"]
__all__ += ["EssayRegressor", "EssayVectorizer", "qwk", "qwk_scorer"]
__all__ += ["ConfigError", "InputError", "ModelFileError", "NeaDiscoError", "OutputError", "TrainingError"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """They load on first use, so that `--help` does not wait for NumPy and pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "api" if name in ("Encoder", "Proofreader", "Scorer", "Tagger", "read_essays") else "estimators"
    return getattr(import_module(f"{__name__}.{module}"), name)
