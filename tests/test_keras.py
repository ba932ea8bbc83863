"""The public builders and datasets, as a Keras programmer uses them."""

import random
import zipfile

import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, read_rows, run, succeed

import nea_disco
from nea_disco import ConfigError, Encoder, EssayRegressor, InputError, ModelFileError, Scorer, data, models
from nea_disco.backend import keras, tf
from nea_disco.compat.nea.models import build_nea_encoder
from nea_disco.config import KINDS, NeaNetwork, TaggerConfig
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.spec import TaggerSpec
from nea_disco.models import recurrent
from nea_disco.models.encoder import encoder_network
from nea_disco.models.tagger import build_tagger
from nea_disco.pretrained import ENCODER

ROWS = read_rows(TRAIN)
TEXTS = [row["text"] for row in ROWS]
SCORES = np.array([float(row["cohesion"]) for row in ROWS])
TOKENIZER = data.learn_tokenizer(TEXTS)
INPUTS = data.model_inputs(TEXTS, TOKENIZER, prompts=[row["prompt"] for row in ROWS], pfe=True)
TOKENS = INPUTS["tokens"]
BAD_SPANS = pd.DataFrame({"essay_id": [0, 1], "discourse_type": "Claim", "start": [0, "x"], "end": 9})


def tiny(**sizes):
    keras.utils.set_random_seed(0)
    return models.build_encoder(TOKENIZER, TEXTS, **{"embedding_size": 7, "units": 5} | sizes)


def pairs(dataset):
    """Each essay's negative by the essay, both as tuples of ids."""
    found = {}
    for tokens, labels in dataset:
        rows = [tuple(row[row > 0]) for row in tokens.numpy()]
        half = len(rows) // 2
        assert labels.numpy()[:, 0].tolist() == [1] * half + [0] * half
        found |= dict(zip(rows[:half], rows[half:], strict=True))
    return found


def backwards(paragraphs, rng):
    paragraphs.reverse()
    return paragraphs


def test_every_epoch_has_each_essay_with_a_fresh_shuffle_of_it():
    dataset = data.coherence_dataset(TEXTS, TOKENIZER, "sentence", batch_size=10)
    first, second = pairs(dataset), pairs(dataset)
    assert set(first) == set(second) == {tuple(row[row > 0]) for row in TOKENS}
    assert all(sorted(essay) == sorted(negative) and essay != negative for essay, negative in first.items())
    assert np.mean([first[essay] != second[essay] for essay in first]) > 0.9
    assert first == pairs(data.coherence_dataset(TEXTS, TOKENIZER, "sentence", batch_size=10))
    fixed = data.coherence_dataset(TEXTS, TOKENIZER, list(KINDS), fresh=False)
    assert (pairs(fixed), len(dataset)) == (pairs(fixed), 7)


@pytest.mark.parametrize(("others", "least", "most"), [([], 1, 1), (["paragraph-drop"], 0.2, 0.8)])
def test_a_corruption_of_ones_own_alone_and_mixed(others, least, most):
    texts = [text for text in TEXTS if "\n\n" in text and text[0].isupper()]
    turned = ["\n\n".join(reversed(text.split("\n\n"))) for text in texts]
    rows = ([tuple(row[row > 0]) for row in data.model_inputs(some, TOKENIZER)["tokens"]] for some in (texts, turned))
    expected = dict(zip(*rows, strict=True))
    found = pairs(data.coherence_dataset([*texts, "One paragraph."], TOKENIZER, [backwards, *others]))
    assert set(found) == set(expected)
    assert least <= np.mean([found[essay] == expected[essay] for essay in found]) <= most
    assert all(found[essay] == expected[essay] or len(found[essay]) < len(essay) for essay in found)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: data.coherence_dataset(TEXTS, TOKENIZER, "paragraphs"), ConfigError, "one of: sentence"),
        (
            lambda: data.coherence_dataset(TEXTS, TOKENIZER, lambda essay, rng: "Text."),
            ConfigError,
            "list of paragraphs",
        ),
        (lambda: data.coherence_dataset(["One. Two."], TOKENIZER), InputError, "none of the 1 essays"),
        (lambda: data.coherence_dataset(TOKENIZER, TEXTS), ConfigError, "learn_tokenizer"),
        (lambda: data.model_inputs(TEXTS, TOKENIZER, prompts=["Why?"]), InputError, "1 prompts for 32"),
        (lambda: models.build_encoder(TOKENIZER, units=0), ConfigError, "units must be"),
        (lambda: models.build_scorer(Encoder.load()), ConfigError, "Keras model"),
        (lambda: models.save_encoder(tiny(), data.learn_tokenizer(TEXTS[:9]), "x.h5"), ConfigError, "tokens"),
        (lambda: nea_disco.pretrain(TEXTS, encoder="shipped", units=8), ConfigError, "has its size already"),
        (lambda: nea_disco.pretrain(TEXTS, target=TEXTS[:1]), InputError, "^target: 1 distinct"),
        (lambda: nea_disco.pretrain(pd.DataFrame({"text": [TEXTS[0], ""]})), InputError, "^essays, position 1"),
        (lambda: nea_disco.train_tagger(TEXTS, BAD_SPANS), InputError, "^spans, position 1"),
    ],
)
def test_slips_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_dropout_is_on_in_training_alone_and_survives_saving(tmp_path):
    tiny(dropout=0.5).save(tmp_path / "encoder.keras")
    encoder = keras.models.load_model(tmp_path / "encoder.keras")
    step = tf.function(lambda: encoder(TOKENS[:4], training=True))
    assert not np.allclose(step(), step(), atol=1e-3)
    np.testing.assert_array_equal(encoder(TOKENS[:4]), encoder(TOKENS[:4]))
    without = tiny(dropout=0)
    np.testing.assert_array_equal(without(TOKENS[:4], training=True), without(TOKENS[:4], training=True))


def test_a_scorers_dropout_is_for_its_branches_and_the_encoder_keeps_its_own():
    encoder, _ = models.load_encoder(dropout=0.2)
    scorer = models.build_scorer(encoder, pfe=True, prompt_encoder=True, dropout=0.6)
    rates = {layer.name: layer.dropout for layer in recurrent.recurrent_layers(scorer.layers)}
    assert rates == {"bilstm": 0.2, "pfe_bilstm": 0.6, "prompt_lstm": 0.6}


def test_a_plain_fit_learns_and_its_encoder_serves_the_commands(tmp_path):
    def shout(paragraphs, rng):
        return [[sentence.upper() for sentence in paragraph] for paragraph in paragraphs]

    encoder = tiny()
    model = models.build_coherence_model(encoder)
    model.compile(keras.optimizers.Adam(0.03), "binary_crossentropy", metrics=["accuracy"])
    history = model.fit(data.coherence_dataset(TEXTS, TOKENIZER, shout, batch_size=8), epochs=3, verbose=0).history
    assert (history["accuracy"][-1] > 0.9, model.get_layer("encoder") is encoder) == (True, True)
    models.save_encoder(model, TOKENIZER, path := tmp_path / "mine.h5")
    expected = encoder.predict(TOKENS, verbose=0)
    np.testing.assert_allclose(Encoder.load(path).encode(TEXTS), expected, atol=1e-5)
    np.testing.assert_allclose(keras.models.load_model(path, compile=False)(TOKENS), expected, atol=1e-4)
    succeed("train-scorer", TRAIN, "--score", "cohesion", "--encoder", path, "--out", tmp_path / "scorer")
    succeed("pretrain", TRAIN, "--encoder", path, "--epochs", 1, "--out", tmp_path / "pre")
    succeed("export", "--encoder", tmp_path / "scorer/scorer.h5", "--out", tmp_path / "out")
    np.testing.assert_allclose(Encoder.load(tmp_path / "out/encoder.h5").encode(TEXTS), expected, atol=1e-5)


def a_tagger():
    encoder = encoder_network(np.ones((9, 3), np.float32), 2)
    config = TaggerConfig(units=2, rating_units=2)
    model = build_tagger(encoder, TaggerSpec({"a": 0.5}), config, np.random.default_rng(0).normal(size=(9, 4)))
    shapes = {name: (1, 2, *value.shape[2:]) for name, value in model.input.items()}
    return model, {name: np.ones(shape, model.input[name].dtype) for name, shape in shapes.items()}


def a_nea_encoder():
    network = NeaNetwork("bregp", "gru", 3, 2, 2, 2, "attmean")
    return build_nea_encoder(np.ones((9, 3), np.float32), network), {"tokens": np.array([[3, 4, 0]])}


@pytest.mark.parametrize(
    "build",
    [
        lambda: (tiny(), TOKENS),
        lambda: (models.build_coherence_model(tiny()), TOKENS),
        lambda: (models.build_scorer(tiny(), 2, pfe=True, prompt_encoder=True), INPUTS),
        lambda: (Scorer.load().to_keras(), Scorer.load().keras_inputs(TEXTS[:2])),
        a_tagger,
        a_nea_encoder,
    ],
)
def test_each_model_is_saved_by_keras_and_loads_with_the_same_outputs(build, tmp_path):
    model, inputs = build()
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    for found, expected in zip(*(tf.nest.flatten(one(inputs)) for one in (loaded, model)), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_scorer_fits_and_the_encoder_is_found_in_its_keras_file(tmp_path):
    encoder = tiny()
    models.save_encoder(encoder, TOKENIZER, tmp_path / "encoder.h5")
    scorer = models.build_scorer(encoder, pfe=True, prompt_encoder=True)
    scorer.compile(keras.optimizers.Adam(0.003), "mse")
    losses = scorer.fit(INPUTS, (SCORES - 1) / 4, batch_size=8, epochs=4, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    scorer.save(tmp_path / "scorer.keras")
    np.testing.assert_allclose(Encoder.load(tmp_path / "scorer.keras").encode(TEXTS), encoder(TOKENS), atol=1e-5)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_an_exported_encoder_that_keras_saved_as_an_archive(tmp_path, is_wrapped):
    encoder = keras.models.load_model(ENCODER, compile=False)
    for weight in encoder.get_layer("bilstm").weights[1::3]:
        weight.assign(0.9 * weight)
    tokens = keras.Input((None,), dtype="int32")
    model = keras.Model(tokens, keras.layers.Dense(1)(keras.layers.Dropout(0.1)(encoder(tokens))))
    (model if is_wrapped else encoder).save(path := tmp_path / "tuned.keras")
    tuned = Encoder.load(path)
    np.testing.assert_allclose(tuned.encode(TEXTS[:2]), encoder(tuned.token_ids(TEXTS[:2])), atol=1e-4)
    if is_wrapped:
        succeed(
            "train-scorer", TRAIN, "--score", "cohesion", "--encoder", path, "--test", TEST, "--out", tmp_path / "run"
        )
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("config.json", "{}")
        with pytest.raises(ModelFileError, match="damaged"):
            Encoder.load(path)


def test_what_is_trained_from_the_shipped_encoder_keeps_its_licence(tmp_path):
    models.save_encoder(*models.load_encoder(), tmp_path / "mine.h5")
    assert read_model(tmp_path / "mine.h5", "encoder").licence == read_model(ENCODER, "encoder").licence != ""


def test_a_published_scorers_keras_model_gives_its_scores():
    sizes = {"units": 37, "embedding_size": 19, "learning_rate": 0.002, "epochs": 1}
    regressor = EssayRegressor(preset="paper", pfe=True, prompt_encoder=True, scale="1:5:0.5", **sizes)
    essays = pd.DataFrame(ROWS)[["text", "prompt"]]
    scorer = Scorer(regressor.fit(essays, SCORES).model_file_)
    found = scorer.to_keras().predict(scorer.keras_inputs(essays), verbose=0)
    np.testing.assert_allclose(1 + 4 * found["scores"][:, 0], regressor.predict(essays), atol=1e-4)
    assert (found["mean_over_time"].shape[1], {"pfe", "prompt"} <= set(found)) == (74, True)


def test_pretraining_from_python_is_the_commands(tmp_path):
    flags = ["--units", 3, "--embedding-size", 5, "--learning-rate", 0.01, "--epochs", 1]
    succeed("pretrain", TRAIN, *flags, "--out", tmp_path)
    state = random.getstate()
    ours = nea_disco.pretrain(TEXTS, units=3, embedding_size=5, learning_rate=0.01, epochs=1)
    np.testing.assert_array_equal(ours.encode(TEXTS), Encoder.load(tmp_path / "encoder.h5").encode(TEXTS))
    assert (ours.size, random.getstate() == state) == (6, True)


def test_the_cpu_is_used_when_it_is_asked_for_beside_a_gpu(monkeypatch):
    monkeypatch.setattr(recurrent, "has_gpu", lambda: True)
    monkeypatch.setattr(recurrent.Recurrent, "states", lambda *_: pytest.fail("the GPU's path was taken"))
    found = Encoder.load(precision="int16", device="cpu").encode(TEXTS[:2])
    np.testing.assert_allclose(found, Encoder.load().encode(TEXTS[:2]), atol=0.01)


def test_the_version_is_printed():
    assert run("--version").out == f"nea-disco {nea_disco.__version__}\n"
