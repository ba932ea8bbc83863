"""encoder.h5 in plain Keras, by the code that docs/encoder.md shows. `make portability` sets up the other releases."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, TEST, column

from nea_disco import Encoder

PAGE = (ROOT / "docs/encoder.md").read_text()
LOADING, TRAINING = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[:2]

CHECKS = """
import sys
assert "nea_disco" not in sys.modules
texts = json.load(open("texts.json"))
ids = token_ids(texts)
padded = np.pad(ids, ((0, 0), (0, 9)))
found = {"ids": ids, "vectors": encoder.predict(ids, verbose=0), "padded": encoder.predict(padded, verbose=0)}
scores = np.linspace(0, 1, len(texts))
head = keras.Sequential([keras.Input((None,), dtype="int32"), encoder, keras.layers.Dense(1)])
encoder.trainable = False
head.compile("adam", "mse")
head.fit(ids, scores, verbose=0)
found["frozen"] = encoder.predict(ids, verbose=0)
"""
AFTERWARDS = """
np.savez("found.npz", tuned=encoder.predict(ids, verbose=0), tuned_padded=encoder.predict(padded, verbose=0), **found)
"""


@pytest.mark.parametrize(
    ("variable", "backend"),
    [(None, "tensorflow"), ("KERAS2_PYTHON", "tensorflow"), ("KERAS3_PYTHON", "jax"), ("KERAS3_PYTHON", "torch")],
)
def test_plain_keras_loads_matches_and_trains(pretrained, tmp_path, variable, backend):
    python = os.environ.get(variable) if variable else sys.executable
    if not python:
        pytest.skip(f"{variable} is not set; run make portability")
    texts = [*column(TEST, "text"), "Zyzzyva", "Caf\u00e9s cost 3.50,don't they?\nYes."]
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    (tmp_path / "encoder.h5").write_bytes(pretrained.encoder.read_bytes())
    (tmp_path / "use.py").write_text(LOADING + CHECKS + TRAINING + AFTERWARDS)
    environment = {**os.environ, "KERAS_BACKEND": backend, "KERAS_HOME": str(tmp_path)}
    done = subprocess.run(
        [os.path.abspath(python), "use.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]

    ours, found = Encoder.load(pretrained.encoder), np.load(tmp_path / "found.npz")
    np.testing.assert_array_equal(found["ids"], ours.token_ids(texts))
    vectors = ours.encode(texts)
    for name in ("vectors", "padded", "frozen"):
        np.testing.assert_allclose(found[name], vectors, atol=1e-5)
    assert np.abs(found["tuned"] - vectors).max() > 1e-4
    np.testing.assert_allclose(found["tuned_padded"], found["tuned"], atol=1e-5)
