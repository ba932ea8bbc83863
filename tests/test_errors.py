"""An error has its kind, and names an argument as its user wrote it."""

import shutil

import pandas as pd
import pytest
from conftest import TEST, run

import nea_disco
from nea_disco import ConfigError, Encoder, EssayRegressor, InputError, ModelFileError, OutputError, Scorer, read_essays
from nea_disco.errors import NeaDiscoError
from nea_disco.io.output.files import write_bytes
from nea_disco.pretrained import SCORER

ESSAYS, SCORES = ["One a.", "Two b.", "Three c.", "Four d."], [1, 2, 3, 4]
UNNAMED = pd.DataFrame({"words": ESSAYS, "more": ESSAYS})
TWO_RATERS = pd.DataFrame({"text": ESSAYS, "rater": ESSAYS, "grader": ESSAYS})


def fit(texts=ESSAYS, **settings):
    return lambda: EssayRegressor(**settings).fit(texts, SCORES)


@pytest.mark.parametrize(
    ("call", "kind", "named"),
    [
        (lambda: read_essays(UNNAMED), InputError, "text_column"),
        (lambda: read_essays(TEST, id_column="number"), InputError, "id_column"),
        (lambda: read_essays(TEST, prompt_column="task"), InputError, "prompt_column"),
        (lambda: read_essays(TWO_RATERS), InputError, "Rename"),
        (lambda: Scorer.load().score(UNNAMED), InputError, "read_essays's text_column"),
        (lambda: Scorer.load().score(ESSAYS, score_type="best"), ConfigError, "score_type"),
        (lambda: Scorer.load(device="tpu"), ConfigError, "device"),
        (lambda: Scorer.load("absent.h5"), ModelFileError, "absent.h5"),
        (lambda: Encoder.load(TEST), ModelFileError, "not a nea-disco model"),
        (fit(scale="5:1"), ConfigError, 'scale "5:1"'),
        (fit(order_traits="style"), ConfigError, 'order_traits "style"'),
        (fit(encoder="a.h5", embeddings="b.txt"), ConfigError, "embeddings"),
        (fit(pd.DataFrame({"text": ESSAYS, "id": SCORES}), prompt_encoder=True), InputError, "prompt_encoder"),
        (lambda: write_bytes(TEST / "a.h5", b""), OutputError, "cannot be written"),
    ],
)
def test_python_gets_the_kind_and_the_argument_and_no_flag(call, kind, named):
    with pytest.raises(kind, match=named) as caught:
        call()
    assert isinstance(caught.value, NeaDiscoError)
    assert "--" not in str(caught.value)


def test_a_command_gets_the_flag_and_python_the_argument_again_after_it():
    assert "Check --text-column" in run("score", TEST, "--text-column", "words").err
    with pytest.raises(InputError, match="Check read_essays's text_column"):
        read_essays(TEST, text_column="words")


@pytest.mark.parametrize("name", ["prompts", "prompt_ids"])
@pytest.mark.parametrize("model", [None, "argument"])
def test_every_scorer_refuses_two_prompts_for_three_texts(model, name):
    with pytest.raises(nea_disco.InputError, match=f"Received 2 {name} for 3 texts"):
        nea_disco.Scorer.load(model).score(["One.", "Two.", "Three."], **{name: ["a", "b"]})


def test_a_locked_model_is_called_locked(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    path = shutil.copy(SCORER, tmp_path / "scorer.h5")
    with open(path) as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        with pytest.raises(nea_disco.ModelFileError, match="another program has locked this file"):
            nea_disco.Scorer.load(path)
