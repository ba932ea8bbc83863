"""The encoder, its branches and its heads, as Keras models.

The names in `__all__` are public. The modules under this package are not.
"""

from nea_disco.models.builders import build_coherence_model, build_encoder, build_scorer
from nea_disco.models.saving import load_encoder, save_encoder

__all__ = ["build_coherence_model", "build_encoder", "build_scorer", "load_encoder", "save_encoder"]
