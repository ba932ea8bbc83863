"""Stock Keras, with every essay padded to the corpus's longest as in NEA ("longest") or batched by length."""

import numpy as np

from benchmarks.work import RECIPE, Turns

# A whole epoch would take minutes.
_BATCHES = 12


def _spaced(batches: list[np.ndarray]) -> list[np.ndarray]:
    """Evenly by length."""
    ordered = sorted(batches, key=np.size)
    return [ordered[int((at + 0.5) * len(ordered) / _BATCHES)] for at in range(_BATCHES)]


def main() -> None:
    turns = Turns()
    from nea_disco.backend import keras, tf

    work = turns.work
    schedule = RECIPE.schedule
    # No mask: some releases of Keras drop it, and the rest are slower with it.
    tokens = keras.Input((None,), dtype="int32")
    embedded = keras.layers.Embedding(*work.vectors.shape, weights=[work.vectors])(tokens)
    lstm = keras.layers.LSTM(RECIPE.encoder.units, return_sequences=True, dropout=schedule.dropout)
    vector = keras.layers.GlobalAveragePooling1D()(keras.layers.Bidirectional(lstm)(embedded))
    model = keras.Model(tokens, keras.layers.Dense(1, "sigmoid")(vector))
    model.compile(keras.optimizers.Adam(schedule.learning_rate, global_clipnorm=schedule.clip_norm), "bce")
    ids_spec = tf.TensorSpec([None, None], tf.int32)
    encode = tf.function(keras.Model(tokens, vector), input_signature=[ids_spec])
    train = tf.function(model.train_step, input_signature=[(ids_spec, tf.TensorSpec([None, 1]))])

    def padded(ids: np.ndarray) -> np.ndarray:
        return np.pad(ids, ((0, 0), (0, work.longest - ids.shape[1]))) if turns.variant == "longest" else ids

    # The first turn only warms up, and tracing is all that there is to warm.
    training = work.training_batches[:1]
    encoding = work.encoding_batches[:1]
    while True:
        turns.wait()
        with turns.timing("train"):
            for ids in training:
                float(train((padded(ids), np.repeat(np.array([[1], [0]], np.float32), len(ids) // 2, axis=0)))["loss"])
        with turns.timing("encode"):
            for ids in encoding:
                encode(padded(ids)).numpy()
        for job, batches in (("train", training), ("encode", encoding)):
            turns.seconds[job] *= len(work.batches(job)) / len(batches)
        training, encoding = (_spaced(work.batches(job)) for job in ("train", "encode"))


if __name__ == "__main__":
    main()
