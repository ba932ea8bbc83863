"""Export the shipped encoder, and tune it for another task: telling an essay's opening from its ending.

After the export, this uses only nea-disco's sample essays. The shipped encoder is for non-commercial use.
"""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import mkdtemp

import keras
import numpy as np
import pandas as pd

project = Path(mkdtemp())
subprocess.run([sys.executable, "-m", "nea_disco", "export", "--out", project], check=True)
sys.path.insert(0, str(project))
from essay_tokenizer import token_ids  # noqa: E402


def openings_and_endings(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the token ids of each essay's first and last paragraph, with the label 0 for a first and 1 for a last."""
    essays = pd.read_csv(str(files("nea_disco") / "sample" / name))["text"].str.split("\n\n")
    paragraphs = [*essays.str[0], *essays.str[-1]]
    return token_ids(paragraphs), np.repeat([0.0, 1.0], len(essays))


keras.utils.set_random_seed(0)
encoder = keras.models.load_model(project / "encoder.h5", compile=False)
tokens = keras.Input((None,), dtype="int32")
model = keras.Model(tokens, keras.layers.Dense(1, activation="sigmoid")(encoder(tokens)))

# Train the new head alone, and then the whole model at a lower rate.
for is_trainable, rate, epochs in ((False, 0.05, 10), (True, 0.0003, 2)):
    encoder.trainable = is_trainable
    model.compile(keras.optimizers.Adam(rate), "binary_crossentropy", metrics=["accuracy"])
    model.fit(*openings_and_endings("train.csv"), epochs=epochs, verbose=2)

_, accuracy = model.evaluate(*openings_and_endings("test.csv"), verbose=0)
print(f"Accuracy on the test essays' paragraphs: {accuracy:.2f}")
model.save(project / "tuned.keras")
print(f"To use the tuned encoder in a command, pass --encoder {project / 'tuned.keras'}")
