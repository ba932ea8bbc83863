"""The names under which layers and settings are stored, where the code has others."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, TypeVar

T = TypeVar("T")
# These are stored only where they are set. A model's fingerprint rests on that.
_OPTIONAL = ("levels", "ranges", "padding", "allowances")

# By the name in the code.
_STORED = {
    # Layers
    "embedding": "words",
    "attention": "pooling",
    "position": "places",
    "error_hidden": "word_hidden",
    "error_logits": "word_damaged",
    "error_linear": "word_linear",
    "pfe_embedding": "function_labels",
    "pfe_bilstm": "function_bilstm",
    "prompt_embedding": "prompt_words",
    "rbf": "radial",
    "bag_of_words": "word_weights",
    "adversarial_hidden": "guard_alarms",
    "adversarial_output": "guard",
    "adversarial_scale": "guard_scale",
    # Classes, in NEA's model_arch.json
    "LSTM": "Recurrent",
    "Attention": "Pooling",
    # Fields
    "error_rates": "mistake_rates",
    "rbf_units": "radial_units",
    "pfe_width": "function_width",
    "pfe_units": "function_units",
    "pfe_rules": "function_rules",
}
_CURRENT = {stored: name for name, stored in _STORED.items()}


def stored_name(name: str) -> str:
    return _STORED.get(name, name)


def stored_names(values: Mapping[str, T]) -> dict[str, T]:
    return {stored_name(name): value for name, value in values.items()}


def current_names(values: Mapping[str, T]) -> dict[str, T]:
    return {_CURRENT.get(name, name): value for name, value in values.items()}


def to_json(config: Any) -> dict[str, Any]:
    """A dataclass and those within it. The keys of a plain dict, such as a user's traits, stay as they are."""
    return asdict(config, dict_factory=lambda fields: stored_names(_without_unset(fields)))


def _without_unset(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if name not in _OPTIONAL or value}
