"""Mim et al.'s method in plain Keras: pre-train an encoder, save it, and train a scorer that also reads the prompt.

The sample is only 40 model-written essays, so the figures say nothing about accuracy on real ones.
"""

from pathlib import Path
from tempfile import mkdtemp

import keras

import nea_disco
from nea_disco import data, models

SAMPLE = Path(nea_disco.__file__).with_name("sample")
keras.utils.set_random_seed(0)
train = nea_disco.read_essays(SAMPLE / "train.csv")
test = nea_disco.read_essays(SAMPLE / "test.csv")

# Teach a new encoder to tell essays from copies whose paragraphs are shuffled. This needs no scores.
tokenizer = data.learn_tokenizer(train["text"])
encoder = models.build_encoder(tokenizer, train["text"], embedding_size=50, units=32)
coherence = models.build_coherence_model(encoder)
coherence.compile(keras.optimizers.Adam(0.005), "binary_crossentropy", metrics=["accuracy"])
negatives = data.coherence_dataset(train["text"], tokenizer, "paragraph", batch_size=8)
coherence.fit(negatives, epochs=10, shuffle=False, verbose=2)

path = Path(mkdtemp()) / "encoder.h5"
models.save_encoder(coherence, tokenizer, path)
print(f"To use this encoder in a command, pass --encoder {path}")

# Put that encoder under a scoring head. The head's sigmoid gives 0 to 1, so the scores of 1 to 5 are rescaled.
encoder, tokenizer = models.load_encoder(path)
scorer = models.build_scorer(encoder, prompt_encoder=True)
scorer.compile(keras.optimizers.Adam(0.003), "mse")
inputs = data.model_inputs(train["text"], tokenizer, prompts=train["prompt"])
scorer.fit(inputs, (train["cohesion"].to_numpy(float) - 1) / 4, batch_size=8, epochs=10, verbose=2)

predicted = 1 + 4 * scorer.predict(data.model_inputs(test["text"], tokenizer, prompts=test["prompt"]), verbose=0)[:, 0]
print(f"QWK on the test essays: {nea_disco.qwk(test['cohesion'].to_numpy(float), predicted, scale='1:5:0.5'):.2f}")
