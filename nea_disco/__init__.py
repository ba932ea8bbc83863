"""Essay scoring with a discourse-aware encoder, pre-trained on unscored essays.

The public interface is the commands, and the names in the `__all__` of this package, of `data` and of `models`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nea_disco.errors import ConfigError, InputError, ModelFileError, NeaDiscoError, OutputError, TrainingError

if TYPE_CHECKING:
    from nea_disco.api import Encoder, Proofreader, Scorer, Tagger, read_essays
    from nea_disco.estimators import EssayRegressor, EssayVectorizer, qwk, qwk_scorer
    from nea_disco.training_api import pretrain, train_tagger

__all__ = ["Encoder", "Proofreader", "Scorer", "Tagger", "pretrain", "read_essays", "train_tagger"]
__all__ += ["EssayRegressor", "EssayVectorizer", "qwk", "qwk_scorer"]
__all__ += ["ConfigError", "InputError", "ModelFileError", "NeaDiscoError", "OutputError", "TrainingError"]
__version__ = "0.1.0"
_MODULES = {
    **dict.fromkeys(("Encoder", "Proofreader", "Scorer", "Tagger", "read_essays"), "api"),
    **dict.fromkeys(("pretrain", "train_tagger"), "training_api"),
    **dict.fromkeys(("EssayRegressor", "EssayVectorizer", "qwk", "qwk_scorer"), "estimators"),
}


def __getattr__(name: str) -> Any:
    """They load on first use, so that `--help` does not wait for NumPy and pandas."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
