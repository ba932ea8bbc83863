"""An assessment team's path from marked essays to a verdict, and then to scores for new essays.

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


# See what was understood of the marks, before anything is trained.
command("check", *MARKS)

# Each essay is scored by a model that never saw its mark, and the verdict is printed. Then one learns from them all.
command("crossval", *MARKS, "--score-type", "scaled", "--fit-all", "--out", str(run))
print(f"The evidence is in {run / 'report.html'}")

# Essays that are marked for review go to a person.
scorer = nea_disco.Scorer.load(run / "scorer.h5")
scores = scorer.score(SAMPLE / "test.csv", score_type="scaled-rounded", cut=3)
print(scores[["cohesion", "review", "reasons"]].to_string())
