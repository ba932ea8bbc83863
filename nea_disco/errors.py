"""The one error that users are meant to see."""


class NeaDiscoError(ValueError):
    """A fault in the input or the settings. The message names the place, the cause and the way out."""


class DiskFull(NeaDiscoError):
    """A file found no room. Once there is some, the same work can go on."""
