"""The flags of the commands that set a trained scorer beside raters' scores."""

from nea_disco.cli.options import Flags, names
from nea_disco.cli.reading import add_combine
from nea_disco.pretrained import SCORERS

SCORER_HELP = f"a scorer.h5, or a shipped scorer: {', '.join(SCORERS)}"


def add_raters_scores(add: Flags, required: bool) -> None:
    """The scorer's file says which column tells its scales apart, and what its levels are called."""
    forms = "a column named like each trait, TRAIT=COL for another name, or TRAIT=COL+COL for several raters"
    add("--score COL,...", f"the raters' scores: {forms}", type=names, required=required)
    add_combine(add)
    add.parser.set_defaults(scale=None, scale_by=None, levels=())
