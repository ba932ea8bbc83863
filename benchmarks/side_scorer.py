"""The seconds that a shipped scorer takes over a JSON file of texts, once it has been loaded and used."""

import json
import sys
import time
from pathlib import Path

from nea_disco import Scorer
from nea_disco.cli.process import tune_process


def main() -> None:
    name, texts, out = sys.argv[1:]
    tune_process(only_predicts=True)
    scorer = Scorer.load(name)
    scorer.score(["This text is only to warm it up."])
    essays = json.loads(Path(texts).read_text())
    start = time.perf_counter()
    scorer.score(essays)
    Path(out).write_text(json.dumps(time.perf_counter() - start))


if __name__ == "__main__":
    main()
