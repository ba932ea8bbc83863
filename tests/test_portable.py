"""The exported encoder in plain Keras, by the code that docs/encoder.md shows. `make test-slow` adds other releases."""

import ast
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, ROOT, TEST, TRAIN, column, corpus_of, needs_data, run, succeed
from hypothesis import given
from hypothesis import strategies as st

from nea_disco import Encoder, EssayVectorizer, ModelFileError
from nea_disco.backend import keras
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.tuned import read_encoder
from nea_disco.model_file.writing import model_bytes
from nea_disco.pretrained import ENCODER

PAGES = {"docs": ROOT / "docs/encoder.md", "released": ROOT / "tests/released/1/encoder_examples.md"}
CLEAN = [*column(TEST, "text"), "Zyzzyva", "Caf\u00e9s cost 3.50,don't they?\nYes."]
RAW = "\u201cIt\u2019s a cafe\u0301\u2026\u201d she\r\nsaid.\r\n\r\n\tNo\u00a0way\u200b."
OLD_ENCODER = ROOT / "tests/released/1/encoder.h5"

CHECKS = """
import json, sys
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
model.save("whole.h5")
keras.mixed_precision.set_global_policy("mixed_float16")
found["float16"] = keras.models.load_model("encoder.h5", compile=False).predict(padded, verbose=0)
np.savez("found.npz", tuned=encoder.predict(ids, verbose=0), tuned_padded=encoder.predict(padded, verbose=0), **found)
"""
OTHERS = [("KERAS2_PYTHON", "tensorflow"), ("KERAS3_PYTHON", "jax"), ("KERAS3_PYTHON", "torch")]


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize(
    ("variable", "backend"), [(None, "tensorflow"), *(pytest.param(*other, marks=pytest.mark.slow) for other in OTHERS)]
)
def test_plain_keras_loads_matches_and_trains_and_the_result_comes_back(pretrained, tmp_path, variable, backend, page):
    python = os.environ.get(variable) if variable else sys.executable
    if not python:
        pytest.skip(f"{variable} is not set; run make test-slow")
    texts = CLEAN + [RAW] * (page == "docs")
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    succeed("export", "--encoder", pretrained.encoder, "--out", tmp_path)
    loading, training = re.findall(r"```python\n(.*?)```", PAGES[page].read_text(), re.DOTALL)[:2]
    (tmp_path / "use.py").write_text(loading + CHECKS + training + AFTERWARDS)
    environment = {**os.environ, "KERAS_BACKEND": backend, "KERAS_HOME": str(tmp_path)}
    done = subprocess.run(
        [os.path.abspath(python), "use.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]

    ours, found = Encoder.load(pretrained.encoder), np.load(tmp_path / "found.npz")
    np.testing.assert_array_equal(found["ids"], ours.token_ids(texts))
    vectors = ours.encode(texts)
    for name in ("vectors", "padded", "frozen", "float16"):
        np.testing.assert_allclose(found[name], vectors, atol=1e-5)
    assert np.abs(found["tuned"] - vectors).max() > 1e-4
    np.testing.assert_allclose(found["tuned_padded"], found["tuned"], atol=1e-5)
    for name in ["whole.h5"] + ["tuned.keras"] * (page == "docs"):
        np.testing.assert_allclose(Encoder.load(tmp_path / name).encode(texts), found["tuned"], atol=1e-5)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    assert "CC BY-NC-SA" in succeed("export", "--out", folder).err
    return folder, runpy.run_path(folder / "essay_tokenizer.py")["token_ids"], Encoder.load()


def assert_our_ids(exported, texts):
    _, token_ids, encoder = exported
    ours = corpus_of(texts).ids(encoder._predictor.model.tokenizer).padded(range(len(texts)))
    np.testing.assert_array_equal(token_ids(texts), ours)
    np.testing.assert_array_equal(encoder.token_ids(texts), ours)


@given(st.text("The cat's 3.5,\"\u2019\u201c\u2026\u2014\u00a0\u200b\u0301e\r\n\t") | st.text())
def test_the_exported_tokenizer_gives_our_ids_for_any_text(exported, text):
    assert_our_ids(exported, [f"A{text}", RAW])


@needs_data
def test_the_exported_tokenizer_gives_our_ids_for_real_essays(exported):
    assert_our_ids(exported, list(pd.read_csv(DATA / "ellipse/train.csv.gz", nrows=500)["text"]))


def test_the_exported_tokenizer_needs_only_numpy_and_h5py_and_refuses_what_is_no_essay(exported):
    nodes = ast.walk(ast.parse((exported[0] / "essay_tokenizer.py").read_text("utf-8")))
    names = [
        getattr(node, "module", node.names[0].name) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert {name.split(".")[0] for name in names} - sys.stdlib_module_names == {"numpy", "h5py"}
    for texts, message in (
        ("One essay.", "list of strings"),
        (["Hi.", " \n"], r"texts\[1\] is empty"),
        ([None], r"texts\[0\]"),
    ):
        with pytest.raises(ValueError, match=message):
            exported[1](texts)


def test_the_shipped_encoder_and_an_upgraded_one_name_their_layers(exported, tmp_path):
    succeed("export", "--encoder", OLD_ENCODER, "--out", tmp_path)
    for path in (ENCODER, tmp_path / "encoder.h5"):
        layers = keras.models.load_model(path, compile=False).layers
        assert [layer.name for layer in layers if layer.weights or layer is layers[-1]] == [
            "embedding",
            "bilstm",
            "mean_over_time",
        ]
    np.testing.assert_array_equal(
        *(Encoder.load(path).encode(CLEAN) for path in (OLD_ENCODER, tmp_path / "encoder.h5"))
    )


@pytest.mark.filterwarnings("error:The structure of")
def test_the_exported_encoder_takes_a_bare_array_without_a_warning(exported):
    folder, token_ids, ours = exported
    encoder = keras.models.load_model(folder / "encoder.h5", compile=False)
    np.testing.assert_allclose(encoder(token_ids(CLEAN[:1])), ours.encode(CLEAN[:1]), atol=1e-4)


def test_export_replaces_no_other_model(pretrained, exported, tmp_path):
    succeed("export", "--encoder", shutil.copy(pretrained.encoder, tmp_path), "--out", tmp_path)
    before = (exported[0] / "encoder.h5").read_bytes()
    assert "would be lost" in run("export", "--encoder", pretrained.encoder, "--out", exported[0]).err
    assert (exported[0] / "encoder.h5").read_bytes() == before


def tuned_copy(original, path, scramble=False):
    model = keras.models.load_model(original, compile=False)
    vectors, *others = model.get_weights()
    model.set_weights([vectors[::-1] if scramble else 1.1 * vectors, *others])
    model.save(path)
    return model.predict(Encoder.load(original).token_ids(CLEAN), verbose=0)


def test_a_tuned_encoder_goes_into_each_command_with_its_original(tmp_path):
    expected = tuned_copy(OLD_ENCODER, tuned := tmp_path / "tuned.h5")
    flags = "--encoder", tuned, "--original", OLD_ENCODER
    succeed("encode", TEST, *flags, "--out", tmp_path / "vectors.npy")
    np.testing.assert_allclose(np.load(tmp_path / "vectors.npy"), expected[:8], atol=1e-5)
    succeed("export", *flags, "--out", tmp_path / "whole")
    np.testing.assert_allclose(Encoder.load(tmp_path / "whole/encoder.h5").encode(CLEAN), expected, atol=1e-5)
    quick = "--score", "content", "--freeze-encoder", "--order-traits", "none", "--epochs", 1
    succeed("train-scorer", TRAIN, *quick, *flags, "--out", tmp_path / "run")
    saved, original = read_model(tmp_path / "run/scorer.h5", "scorer"), read_encoder(OLD_ENCODER)
    np.testing.assert_allclose(saved.word_vectors, 1.1 * original.word_vectors)
    assert "--original" in run("encode", TEST, *flags[:2], "--out", tmp_path / "vectors.npy").err


def test_an_encoder_tuned_before_words_were_added_to_the_shipped_one_still_opens(tmp_path):
    shipped = read_encoder(ENCODER)
    tokenizer = replace(shipped.tokenizer, vocabulary=shipped.tokenizer.vocabulary[:-100])
    earlier = replace(
        shipped, tokenizer=tokenizer, encoder=shipped.encoder | {"embedding": [shipped.word_vectors[:-100]]}
    )
    (tmp_path / "earlier.h5").write_bytes(model_bytes(earlier))
    expected = tuned_copy(tmp_path / "earlier.h5", tmp_path / "tuned.h5")
    np.testing.assert_allclose(Encoder.load(tmp_path / "tuned.h5").encode(CLEAN), expected, atol=1e-5)


def test_a_tuned_shipped_encoder_finds_its_original_and_keeps_its_licence(tmp_path):
    expected = tuned_copy(ENCODER, tmp_path / "tuned.h5")
    np.testing.assert_allclose(EssayVectorizer(tmp_path / "tuned.h5").fit_transform(CLEAN), expected, atol=1e-4)
    assert read_encoder(tmp_path / "tuned.h5").licence.startswith("CC BY-NC-SA")


@pytest.mark.parametrize("original", [OLD_ENCODER, ENCODER])
def test_another_vocabulary_is_refused_even_if_it_has_the_same_size(tmp_path, original):
    tuned_copy(OLD_ENCODER, tmp_path / "tuned.h5", scramble=True)
    with pytest.raises(ModelFileError, match="holds no encoder that was tuned from"):
        Encoder.load(tmp_path / "tuned.h5", original=original)
