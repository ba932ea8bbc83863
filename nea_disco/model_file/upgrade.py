"""All that differs in older formats. The reader goes through this module, and the rest of the code sees one format.

Format 1 has no taggers, levels, padding head or relevance model, so the settings for those take their defaults.
"""


def keras_layer_name(layer: str, version: int) -> str:
    """What a file of this version calls a layer of the encoder."""
    if version == 1 and layer == "embedding":
        return "words"
    return layer
