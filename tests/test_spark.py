"""The manual's Spark example, on a real local PySpark."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pandas as pd
import pytest
from conftest import ROOT, TRAIN

from nea_disco import Scorer

pytestmark = pytest.mark.slow


def test_map_in_pandas_gives_the_scores_of_one_process(tmp_path):
    if not find_spec("pyspark"):
        pytest.skip("needs PySpark and Java; run make test-slow")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/scoring.md").read_text(), re.DOTALL)
    (example,) = [block for block in blocks if "mapInPandas" in block]
    essays = pd.read_csv(TRAIN, dtype=str)[["essay_id", "text"]]
    essays.loc[3, "text"] = None
    (tmp_path / "essays.parquet").mkdir()
    for part in range(2):
        essays[part::2].to_parquet(tmp_path / f"essays.parquet/{part}.parquet", index=False)
    settings = "--master local[2] --conf spark.ui.enabled=false --conf spark.sql.execution.arrow.maxRecordsPerBatch=7"
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": f"{settings} pyspark-shell", "PYSPARK_PYTHON": sys.executable}
    environment["SPARK_LOCAL_IP"] = "127.0.0.1"
    done = subprocess.run(
        [sys.executable, "-c", example], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]

    found = pd.read_parquet(tmp_path / "scores.parquet").set_index("essay_id").loc[essays["essay_id"]]
    pd.testing.assert_frame_equal(found, Scorer.load().score(essays.set_index("essay_id")["text"]), atol=1e-5)
