"""The words of a verdict. They stand apart from `verdict.py` so that the app can start without SciPy."""

PASSES = "passes"
FAILS = "fails"
WITHIN_PROMPTS = "within prompts"

# Below this, a percentile interval is too narrow to be believed.
FEWEST_ESSAYS = 30
