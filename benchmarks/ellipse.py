"""What the benchmarks know of ELLIPSE."""

TRAIN, SCALE = "ellipse/train.csv.gz", "1:5:0.5"
TRAITS = ("cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")
