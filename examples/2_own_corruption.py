"""Pre-train with a corruption of your own, and compare it with paragraph shuffling and with a mixture of the two.

The sample is only 40 model-written essays, so the figures cannot tell which corruption is better.
"""

from pathlib import Path

import keras
import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.metrics import mean_squared_error

import nea_disco
from nea_disco import data, models

SAMPLE = Path(nea_disco.__file__).with_name("sample")
train = nea_disco.read_essays(SAMPLE / "train.csv")
test = nea_disco.read_essays(SAMPLE / "test.csv")
tokenizer = data.learn_tokenizer(train["text"])


def swap_topic_sentences(paragraphs: list[list[str]], rng: np.random.Generator) -> list[list[str]] | None:
    """Swap the first sentences of two paragraphs. An essay of one paragraph is left out."""
    if len(paragraphs) < 2:
        return None
    first, second = (paragraphs[at] for at in rng.choice(len(paragraphs), 2, replace=False))
    first[0], second[0] = second[0], first[0]
    return paragraphs


def error_after_pretraining(negatives: object) -> float:
    """Pre-train an encoder, fit a ridge regression from its vectors to cohesion, and return the test essays' MSE."""
    keras.utils.set_random_seed(0)
    encoder = models.build_encoder(tokenizer, train["text"], embedding_size=50, units=32)
    coherence = models.build_coherence_model(encoder)
    coherence.compile(keras.optimizers.Adam(0.005), "binary_crossentropy")
    coherence.fit(negatives, epochs=10, shuffle=False, verbose=0)
    known, unseen = (encoder(data.model_inputs(essays["text"], tokenizer)["tokens"]) for essays in (train, test))
    ridge = RidgeCV().fit(known.numpy(), train["cohesion"].astype(float))
    return float(mean_squared_error(test["cohesion"].astype(float), ridge.predict(unseen.numpy())))


datasets = {
    "paragraph shuffling": data.coherence_dataset(train["text"], tokenizer, "paragraph"),
    "swapped topic sentences": data.coherence_dataset(train["text"], tokenizer, swap_topic_sentences),
    "both": data.coherence_dataset(train["text"], tokenizer, ["paragraph", swap_topic_sentences]),
}
for name, dataset in datasets.items():
    print(f"MSE with {name}: {error_after_pretraining(dataset):.2f}")
