"""Inference without TensorFlow, held to Keras."""

import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx.parser
import pandas as pd
import pytest
from conftest import ROOT, TEST, TRAIN, column, corpus_of

from nea_disco import ConfigError, Encoder, EssayRegressor, Scorer, backend
from nea_disco.backend import keras
from nea_disco.config import SCORER_PRESETS, EncoderConfig, NeaNetwork, TrainedHeadConfig
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.features import runtime
from nea_disco.features.inputs import in_batches, scorer_inputs
from nea_disco.features.network import runtime_engine
from nea_disco.features.runtime.lstm import lstm_states
from nea_disco.inference import load_scorer
from nea_disco.io.labels.scales import Scale, Scales
from nea_disco.model_file.spec import ScorerSpec
from nea_disco.models import recurrent
from nea_disco.models.encoder import TextEncoder, build_unidirectional_encoder, encoder_network
from nea_disco.models.inference import inference, keras_engine, model_file_of
from nea_disco.models.scorer import scorer_model
from nea_disco.scoring.predictor import Context, score_rows
from nea_disco.scoring.terms import joined, sigmoid_head
from nea_disco.text.document import Document
from nea_disco.text.paragraph_functions import default_rules

TEXTS = [*column(TEST, "text"), "One", "Two here. Sentences."]
PROMPTS = [*column(TEST, "prompt"), "Why?", "Why not, and when?"]
RELEASED = ROOT / "tests/released/1"
SMALL = {"pfe_units": 3, "prompt_units": 4}
DEFAULT = replace(SCORER_PRESETS["default"].branches, local_coherence="states")
STATES = ("mean_over_time", "variances", "error_rates")
# The branches, the head, and the blocks that it reads beside the branches.
NETWORKS = {
    "default": (DEFAULT, None, STATES),
    "default on word vectors": (replace(DEFAULT, local_coherence="embeddings"), None, STATES[:2]),
    "paper": (replace(SCORER_PRESETS["paper"].branches, **SMALL), TrainedHeadConfig(7), STATES[:1]),
    "mesgar": (replace(SCORER_PRESETS["mesgar"].branches, **SMALL), TrainedHeadConfig(), STATES[:1]),
    "mesgar alone": (replace(SCORER_PRESETS["mesgar"].branches, **SMALL), TrainedHeadConfig(), ()),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_the_runtime_gives_what_keras_does_on_every_branch(name):
    rng = np.random.default_rng(0)
    corpus = corpus_of(TEXTS)
    tokenizer = new_tokenizer(corpus, EncoderConfig())
    nea = NeaNetwork(embdim=6, rnndim=5) if "mesgar" in name else None
    vectors = np.zeros((len(tokenizer.vocabulary), 6), np.float32)
    network = build_unidirectional_encoder(vectors, nea) if nea else encoder_network(vectors, 5)
    branches, head, blocks = NETWORKS[name]
    scales = Scales({trait: {"": Scale(0, 1, 0)} for trait in "ab"})
    spec = ScorerSpec(scales, branches=branches, pfe_rules=default_rules(), prompt_branch=True, uses_prompts=True)
    spec = replace(spec, blocks=(*blocks, *spec.branch_features))
    model = scorer_model(network, spec, head, given={})
    for weight in model.weights:
        weight.assign(rng.normal(0, 0.3, weight.shape))
    saved = model_file_of(TextEncoder(network, tokenizer, nea=nea), model, spec=spec)
    inputs = scorer_inputs(corpus, tokenizer, spec, PROMPTS)

    def outputs(engine, size):
        return in_batches(engine.features, inputs, size) | in_batches(engine.encode, inputs, size)

    expected = outputs(keras_engine(model), 128)
    assert set(spec.blocks) <= set(expected)
    for size in (1, 128):
        found = outputs(runtime_engine(saved), size)
        for output, values in expected.items():
            np.testing.assert_allclose(found[output], values, atol=2e-5)
    if head:
        by_keras = in_batches(inference(model, ["scores"]), inputs, 128)["scores"]
        weights = [*saved.heads.get("hidden", []), *saved.heads["scores"]]
        np.testing.assert_allclose(sigmoid_head(joined(found, spec.blocks), *weights), by_keras, atol=1e-5)


@pytest.mark.parametrize("name", ["lstm", "lstm_operator"])
def test_the_compiled_graph_is_that_of_its_source(name):
    path = Path(runtime.__file__).with_name(f"{name}.onnx")
    assert onnx.load(path) == onnx.parser.parse_model(path.with_suffix(".onnxtxt").read_text())


def test_a_few_essays_get_the_states_that_they_get_among_many():
    rng = np.random.default_rng(0)
    vectors, *weights = (rng.normal(0, 0.2, size).astype("f") for size in [(9, 5), *[(5, 512), (128, 512), 512] * 2])
    tokens = rng.integers(1, 9, (20, 7)) * (np.arange(7) <= np.arange(20)[:, None])
    few, many = (np.array(lstm_states(tokens[:count], vectors, weights)) for count in (8, 20))
    np.testing.assert_allclose(few, many[:, :, :8], atol=1e-5)


def test_scoring_loads_no_framework_and_leaves_nothing_in_the_home_folder(trained, tmp_path):
    models = [trained.model, *(RELEASED / f"{name}.h5" for name in ("default", "paper", "mesgar"))]
    program = f"""
import pickle, sys
from nea_disco.cli.main import main
for flags in ([], ["--model", "argument"], *(["--model", path] for path in {list(map(str, models))})):
    assert main(["score", {str(TEST)!r}, *flags]) == 0
    assert main(["explain", {str(TEST)!r}, "--id", {column(TEST, "essay_id")[0]!r}, *flags, "--out", "a.html"]) == 0
assert main(["encode", {str(TEST)!r}, "--out", "a.npy"]) == main(["export", "--out", "."]) == 0
assert main(["tag", {str(TEST)!r}]) == 0
assert "pandas" not in sys.modules
from nea_disco import Encoder, Scorer
pickle.loads(pickle.dumps(Scorer.load({str(trained.model)!r}))).score(["Hi there."], "Why?")
Encoder.load({str(RELEASED / "encoder.h5")!r}).encode(["Hi there."])
assert not {{"tensorflow", "keras", "sklearn", "scipy", "nltk", "onnx"}} & set(sys.modules)
"""
    (home := tmp_path / "home").mkdir()
    environment = {"HOME": str(home), "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert list(home.iterdir()) == []


def test_threads_and_chunks_keep_each_essay_in_its_place(trained, monkeypatch):
    documents, contexts = list(map(Document, ["", *TEXTS, " "])), list(map(Context, ["", *PROMPTS, ""]))
    alone = [
        load_scorer(trained.model).predict([one], [context])[0]
        for one, context in zip(documents, contexts, strict=True)
    ]
    monkeypatch.setattr("nea_disco.features.network._CHUNK", 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    together = load_scorer(trained.model).predict(documents, contexts)
    np.testing.assert_allclose(score_rows(together), score_rows(alone), atol=1e-5)
    assert [(one.document, one.flags, one.measures) for one in together] == [
        (one.document, one.flags, one.measures) for one in alone
    ]
    assert [together[at].flag_names for at in (0, 1, -3)] == [
        "empty",
        "",
        "short;unknown-words" if together[-3].measures["unknown"] else "short",
    ]


def test_a_pickle_holds_the_whole_model(pretrained, trained, tmp_path):
    scorer = Scorer.load(shutil.copy(trained.model, tmp_path))
    encoder = Encoder.load(shutil.copy(pretrained.encoder, tmp_path))
    for path in tmp_path.iterdir():
        path.unlink()
    pickled = pickle.dumps((scorer, encoder))
    assert set(re.findall(rb"nea_disco\.[a-z_.]+", pickled)) == {b"nea_disco.api"}
    other_scorer, other_encoder = pickle.loads(pickled)
    assert other_scorer.score(TEXTS, PROMPTS).equals(scorer.score(TEXTS, PROMPTS))
    np.testing.assert_array_equal(other_encoder.encode(TEXTS), encoder.encode(TEXTS))


def test_a_gpu_is_used_through_the_stock_layers_or_else_refused(trained, monkeypatch):
    monkeypatch.setattr(backend, "has_gpu", lambda: False)
    with pytest.raises(ConfigError, match=r"^device: TensorFlow finds no GPU"):
        Scorer.load(trained.model, device="gpu")
    asked = []
    monkeypatch.setattr(backend, "has_gpu", lambda: True)
    monkeypatch.setattr(recurrent, "has_gpu", lambda: asked.append(None) or True)
    on_gpu, on_cpu = (Scorer.load(trained.model, device=device).score(TEXTS, PROMPTS) for device in ("gpu", "cpu"))
    pd.testing.assert_frame_equal(on_gpu, on_cpu, atol=1e-4)
    assert asked


@pytest.fixture(scope="module")
def under_a_policy(pretrained):
    def results():
        regressor = EssayRegressor(pretrained.encoder, pfe=True, epochs=1, order_traits="none")
        regressor.fit(column(TRAIN, "text"), list(map(float, column(TRAIN, "cohesion"))))
        return regressor.model_file_, Encoder.load(pretrained.encoder, precision="bfloat16").encode(TEXTS).tobytes()

    return results, results()


@pytest.mark.parametrize(("policy", "floatx"), [("mixed_float16", "float32"), ("mixed_bfloat16", "float16")])
def test_a_hosts_precision_policy_changes_nothing_and_is_left_as_it_was(under_a_policy, policy, floatx):
    results, expected = under_a_policy
    try:
        keras.mixed_precision.set_global_policy(policy)
        keras.config.set_floatx(floatx)
        assert results() == expected
        assert (keras.mixed_precision.global_policy().name, keras.config.floatx()) == (policy, floatx)
    finally:
        keras.mixed_precision.set_global_policy("float32")
        keras.config.set_floatx("float32")
