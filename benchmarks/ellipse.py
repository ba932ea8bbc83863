"""What the benchmarks know of ELLIPSE."""

TRAIN = "ellipse/train.csv.gz"
SCALE = "1:5:0.5"
TRAITS = ("cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")
