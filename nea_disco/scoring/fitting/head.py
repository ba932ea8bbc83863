"""The one fit: from the features of scored essays and of their attacked copies to the terms of a scorer's head."""

from collections.abc import Sequence

import numpy as np

from nea_disco.features.blocks import BLOCKS
from nea_disco.features.blocks.block import Signs
from nea_disco.features.corpus import Ints
from nea_disco.features.inputs import Arrays
from nea_disco.model_file.contents import ModelFile
from nea_disco.model_file.spec import Term, TermKind
from nea_disco.scoring.clusters import first_places
from nea_disco.scoring.fitting.copies import Copies
from nea_disco.scoring.fitting.design import Design, design_of
from nea_disco.scoring.fitting.ridge import AttackRows, EssayRows, fit_ridge
from nea_disco.scoring.head import head_output
from nea_disco.scoring.scored import ScoredEssays

# Few real essays cannot tell a sign of padding from a sign of good writing, so the attacks then weigh less. With this
# many essays they have half of their full weight.
_HALF_WEIGHT_AT = 60


def fit_head(
    model: ModelFile,
    data: ScoredEssays,
    essays: Ints,
    *,
    features: Arrays,
    copies: Sequence[Copies] = (),
    rbf_units: int = 0,
) -> tuple[ModelFile, np.ndarray]:
    """Fit the head to people's scores of these essays, so that their attacked copies score lower.

    Gives the scorer, and each essay's raw scores by a fit that left it out. A scorer that has a trained head keeps it,
    and the fit adds only its warning signs to that.
    """
    scales = model.scorer_spec.scales
    groups = data.groups[essays]
    targets = scales.to_unit(data.scores[essays], groups)
    kept = _scores_so_far(model, features)
    has_head = bool(model.scorer_spec.terms)
    is_fitted = {name: not has_head or isinstance(BLOCKS[name].prior, Signs) for name in features}
    design = design_of({name: block for name, block in features.items() if is_fitted[name]}, rbf_units)
    rows = EssayRows(
        columns=design.columns(features),
        targets=targets - kept,
        weights=np.ones(len(essays)) if data.weights is None else data.weights[essays],
        clusters=data.clusters[essays],
        families=None if data.families is None else first_places(data.families[essays]),
    )
    deviations = np.nanstd(targets, axis=0)
    expected = np.outer(design.slopes, deviations)
    attacks = _attack_rows(copies, model, design, essays=rows, kept=kept, deviations=deviations)
    fit = fit_ridge(rows, expected, attacks)
    intercept = Term("intercept", TermKind.CONSTANT), [fit.intercept]
    return model.with_terms([*design.terms(fit.kernel), intercept]), scales.from_unit(kept + fit.left_out, groups)


def _scores_so_far(model: ModelFile, features: Arrays) -> np.ndarray:
    return head_output(model, features).scores


def _attack_rows(
    copies: Sequence[Copies],
    model: ModelFile,
    design: Design,
    *,
    essays: EssayRows,
    kept: np.ndarray,
    deviations: np.ndarray,
) -> AttackRows:
    """`kept` are the real essays' scores so far, and `deviations` the standard deviations of the raters' scores."""
    scored = np.sum(~np.isnan(essays.targets), axis=0)
    full_weights = scored * scored / (scored + _HALF_WEIGHT_AT)
    differences = [essays.columns[:0]]
    drops = [kept[:0]]
    weights = [kept[:0]]
    for one in copies:
        differences.append(design.columns(one.features) - essays.columns[one.originals])
        dropped = kept[one.originals] - _scores_so_far(model, one.features)
        drops.append(one.target.drop * deviations - dropped)
        count = len(one.originals)
        weight = one.target.weight * (one.target.share_if_large if model.language_model else 1)
        weights.append(np.tile(one.traits * weight * full_weights / count, (count, 1)))
    return AttackRows(np.vstack(differences), np.vstack(drops), np.vstack(weights))
