"""Find out whether a scorer agrees with your raters, and then use it on new essays.

The sample is 40 model-written essays, which is too few to pass. A real study needs some hundreds.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp

import nea_disco

SAMPLE = Path(nea_disco.__file__).with_name("sample")
MARKS = [str(SAMPLE / "train.csv"), "--score", "cohesion", "--scale", "1:5:0.5"]
run = Path(mkdtemp())


def command(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "nea_disco", *arguments], check=True)


# Check that the essays and their scores are read as you intend, before anything is trained.
command("check", *MARKS)

# Cross-validation scores each essay with a model that never saw it, and prints a verdict on the agreement.
# --fit-all then trains the final scorer on all the essays.
command("crossval", *MARKS, "--score-type", "scaled", "--fit-all", "--out", str(run))
print(f"The evidence is in {run / 'report.html'}")

# Score new essays, with 3 as the pass mark. A person should read those for which "review" is true.
scorer = nea_disco.Scorer.load(run / "scorer.h5")
scores = scorer.score(SAMPLE / "test.csv", score_type="scaled-rounded", cut=3)
print(scores[["cohesion", "review", "reasons"]].to_string())
