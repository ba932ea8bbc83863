"""The frozen language model's branch, on a tiny model with random weights."""

import hashlib
import json
import pickle
import shutil
from dataclasses import replace
from functools import partial
from threading import Event

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, column, read_rows, run, succeed, write_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from roberta import LAYERS, WIDTH, WINDOW, reference_states, write_tiny_roberta
from servers import ESSAYS, added, assignment, client_of, gradebook, said, until

from nea_disco import EssayRegressor, ModelFileError, Scorer, Tagger
from nea_disco.app import scorings
from nea_disco.config import CACHE_FOLDER
from nea_disco.features.corpus import analyse
from nea_disco.features.language_model import cache, graph, sources, store
from nea_disco.features.language_model.checkpoint import Checkpoint
from nea_disco.features.language_model.network import Network
from nea_disco.features.language_model.states import states_of
from nea_disco.features.runtime.sessions import session_of
from nea_disco.features.tagger.segments import segment_starts
from nea_disco.model_file.reading import read_model
from nea_disco.text.document import Document

TEXTS = column(TEST, "text")
QUICK = "--score", "cohesion", "--order-traits", "none"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tiny_roberta(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def tiny(folder):
    return cache.language_model_of(folder)


@pytest.fixture
def scorer(folder, tmp_path):
    succeed("train-scorer", TRAIN, *QUICK, "--language-model", folder, "--test", TEST, "--out", tmp_path / "run")
    return tmp_path / "run/scorer.h5"


@pytest.fixture
def windows_read(monkeypatch):
    """Each window that goes through the network, in a process that has read none so far."""
    windows = []
    states = Network.states
    store._store_of_process.cache_clear()
    monkeypatch.setattr(Network, "states", lambda self, ids: windows.append(ids.tobytes()) or states(self, ids))
    return windows


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """The tiny model, served in roberta-base's place. Gives the names of the files that were asked for."""
    asked = []
    public = replace(sources.ROBERTA_BASE, checksums=sources.release_of(folder)[0].checksums)
    np.save(tmp_path / "levels.npy", cache.language_model_of(folder).levels)
    monkeypatch.setattr(cache, "_ROBERTA_BASE_LEVELS", tmp_path / "levels.npy")
    for module in (sources, cache):
        monkeypatch.setattr(module, "ROBERTA_BASE", public)
    monkeypatch.setenv(CACHE_FOLDER, str(tmp_path / "cache"))

    def download(name, file, **options):
        asked.append(file)
        return shutil.copy(folder / file, tmp_path)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def states(language_model, texts):
    documents = list(map(Document, texts))
    return states_of(language_model, analyse(documents), documents)


def ids_of(language_model, text):
    return cache.network_of(language_model).tokenizer.encode(text, add_special_tokens=False).ids


def test_the_graph_gives_the_states_of_the_papers_equations(folder, tiny):
    ids = ids_of(tiny, TEXTS[0])[: WINDOW - 2]
    network = cache.network_of(tiny)
    exact = graph._Graph()
    output = graph._transformer(exact, Checkpoint(folder), LAYERS, partial(exact.apply, "MatMul"))
    in_float32 = replace(network, session=session_of(exact.serialised([output])))
    expected = reference_states(folder, ids)
    np.testing.assert_allclose(in_float32.states(np.array(ids)), expected, atol=2e-3)
    rounding = network.states(np.array(ids)) - expected
    assert np.linalg.norm(rounding) < 0.07 * np.linalg.norm(expected - expected.mean(axis=0))


def test_a_long_essay_is_read_whole_in_equal_windows_of_each_paragraph(tiny):
    paragraphs = [" ".join(TEXTS[0].split()), "It ends here."]
    ids = [ids_of(tiny, text) for text in paragraphs]
    windows = [window for own in ids for window in np.array_split(own, -(-len(own) // (WINDOW - 2)))]
    expected = np.vstack([cache.network_of(tiny).states(window) for window in windows]).mean(axis=0)
    assert len(windows) > 3
    np.testing.assert_allclose(states(tiny, ["\n\n".join(paragraphs)]).means[0], expected, atol=2e-3)


def test_a_segment_gets_the_mean_of_its_own_tokens(tiny):
    first, second = "Café pupils like phones,", " but teachers do not."
    expected = np.split(
        cache.network_of(tiny).states(np.array(ids_of(tiny, first + second))), [len(ids_of(tiny, first))]
    )
    found = states(tiny, [first + second]).segments[0]
    np.testing.assert_allclose(found, [part.mean(axis=0) for part in expected], atol=3e-3)


def test_any_text_has_finite_states_that_owe_nothing_to_its_batch(tiny):
    @settings(max_examples=40)
    @given(st.lists(st.text("ab .,\n<s>é😀中", max_size=200).map(lambda text: f"A{text}"), min_size=2, max_size=4))
    def check(texts):
        together = states(tiny, texts)
        store._store_of_process.cache_clear()
        assert together.segments.values.shape == (len(segment_starts(analyse(map(Document, texts)))), WIDTH)
        assert np.isfinite(together.means).all()
        assert np.array_equal(together.means[-1], states(tiny, texts[-1:]).means[0])

    check()


def test_a_control_token_in_an_essay_is_text(tiny):
    assert not {0, 1, 2} & set(ids_of(tiny, "I typed <s> and <pad> and </s>."))


def test_a_scorer_reads_the_block_and_holds_only_the_models_name_and_checksums(folder, scorer):
    model = read_model(scorer, "scorer")
    weights = (folder / "model.safetensors").read_bytes()
    assert {"language_model", "mean_over_time"} <= set(model.spec.blocks)
    assert model.language_model.release.checksums["model.safetensors"] == hashlib.sha256(weights).hexdigest()
    assert weights[-64:] not in scorer.read_bytes()
    assert str(folder).encode() not in scorer.read_bytes()
    reported = pd.read_csv(scorer.with_name("predictions.csv"))
    np.testing.assert_allclose(Scorer.load(scorer).score(TEXTS).cohesion, reported["cohesion"], atol=1e-3)
    assert not list(scorer.parent.glob(".language-model*"))


@pytest.mark.parametrize("settings", [{}, {"epochs": 1}, {"preset": "mesgar", "epochs": 1}])
def test_an_estimator_takes_it_with_any_recipe_and_pickles(folder, settings):
    fitted = EssayRegressor(language_model=folder, order_traits="none", **settings)
    fitted.fit(column(TRAIN, "text"), list(map(float, column(TRAIN, "cohesion"))))
    assert "language_model" in read_model(fitted.model_file_, "scorer").spec.blocks
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).predict(TEXTS), fitted.predict(TEXTS))


def test_folds_and_systems_read_each_paragraph_once(folder, tmp_path, windows_read):
    systems = "--system", f"a:language-model={folder}", "--system", f"b:language-model={folder},encoder=argument"
    succeed("crossval", TRAIN, *QUICK, "--folds", 3, *systems, "--out", tmp_path)
    assert len(set(windows_read)) == len(windows_read) > len(read_rows(TRAIN))


def test_a_command_that_was_cut_off_reads_only_the_rest(scorer, tmp_path, windows_read, monkeypatch):
    command = "score", TEST, "--model", scorer, "--out", tmp_path / "scores.csv"
    counted = Network.states

    def failing(self, ids):
        if len(windows_read) >= 30:
            raise MemoryError
        return counted(self, ids)

    with monkeypatch.context() as patch:
        patch.setattr(Network, "states", failing)
        assert run(*command).status == 1
    before = set(windows_read)
    windows_read.clear()
    succeed(*command)
    # Only a paragraph that was half read is begun again.
    assert len(before & set(windows_read)) < len(before) / 3
    np.testing.assert_allclose(pd.read_csv(command[-1]).cohesion, Scorer.load(scorer).score(TEXTS).cohesion, atol=1e-3)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "scores.csv"]


def test_a_tagger_reads_it_and_passes_it_to_a_scorer_on_it(folder, pretrained, tiny, tmp_path):
    rows = [
        {"essay_id": row["essay_id"], "discourse_type": "Opening", "start": 0, "end": row["text"].index(".") + 1}
        for row in read_rows(TRAIN)
    ]
    flags = "--spans", write_rows(tmp_path / "spans.csv", rows), "--epochs", 12, "--encoder", pretrained.encoder
    succeed("train-tagger", TRAIN, *flags, "--language-model", folder, "--out", tmp_path / "a")
    tagger = tmp_path / "a/tagger.h5"
    assert np.abs(read_model(tagger, "tagger").heads["language_model_dense"][0]).max() > 0
    assert (Tagger.load(tagger).tag(TEXTS).start == 0).sum() > len(TEXTS) / 2
    succeed("train-scorer", TEST, *QUICK, "--encoder", tagger, "--out", tmp_path / "b")
    model = read_model(tmp_path / "b/scorer.h5", "scorer")
    assert model.language_model == model.tagger.language_model == tiny


def test_on_another_computer_it_asks_for_the_folder_and_checks_it(folder, scorer, tmp_path, monkeypatch):
    expected = succeed("score", TEST, "--model", scorer).out
    monkeypatch.setenv(CACHE_FOLDER, str(tmp_path / "cache"))
    assert "--language-model DIR" in run("score", TEST, "--model", scorer).err
    other = write_tiny_roberta(tmp_path / "other", seed=1)
    assert "its checksum differs" in run("score", TEST, "--model", scorer, "--language-model", other).err
    assert succeed("score", TEST, "--model", scorer, "--language-model", folder).out == expected


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", json.dumps({"model_type": "bert"}), "config.json: this is no whole RoBERTa"),
        ("model.safetensors", "cut off", "model.safetensors: this is no whole RoBERTa"),
        (
            "config.json",
            json.dumps({"model_type": "roberta", "num_hidden_layers": 1, "num_attention_heads": 5}),
            "heads",
        ),
        ("tokenizer.json", "{", "tokenizer.json: this is no whole RoBERTa"),
        ("tokenizer.json", None, "must hold config.json, tokenizer.json and model.safetensors"),
    ],
)
def test_a_folder_with_another_model_or_a_broken_one_is_refused(folder, tmp_path, file, content, cause):
    broken = shutil.copytree(folder, tmp_path / "broken")
    (broken / file).write_text(content) if content else (broken / file).unlink()
    assert cause in run("train-scorer", TRAIN, *QUICK, "--language-model", broken, "--out", tmp_path / "run").err
    assert not (tmp_path / "run").exists()


def test_another_name_is_refused(tmp_path):
    assert "Give roberta-base" in run("train-scorer", TRAIN, *QUICK, "--language-model", "gpt2", "--out", tmp_path).err


def test_it_is_downloaded_once_and_again_if_its_copy_is_damaged(hub, tmp_path):
    expected = states(cache.language_model_of("roberta-base"), TEXTS[:1]).means
    cache._read.cache_clear()
    language_model = cache.language_model_of("roberta-base")
    assert len(hub) == 3
    (converted,) = (tmp_path / "cache").iterdir()
    content = bytearray(converted.read_bytes())
    content[len(content) // 2] ^= 1
    converted.write_bytes(content)
    for kept in (cache._read, store._store_of_process):
        kept.cache_clear()
    assert np.array_equal(states(language_model, TEXTS[:1]).means, expected)
    assert len(hub) == 6


def test_a_broken_download_is_deleted_and_a_failed_one_says_what_to_do(hub, tmp_path, monkeypatch):
    (cut := tmp_path / "cut").write_text("{")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *names, **options: cut)
    with pytest.raises(ModelFileError, match="does not match its checksum"):
        cache.language_model_of("roberta-base")
    assert not cut.exists()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *names, **options: cut.read_text())
    assert (
        "--language-model DIR"
        in run("train-scorer", TRAIN, *QUICK, "--language-model", "roberta-base", "--out", tmp_path / "run").err
    )
    assert not (tmp_path / "cache").exists()


def test_only_the_teachers_say_starts_a_download(hub, tmp_path, monkeypatch):
    # The shipped files name the real roberta-base, and not the one that stands in for it.
    monkeypatch.setattr("nea_disco.app.models.is_downloadable", lambda release: True)
    with client_of(tmp_path / "workspace") as client:
        answer = client.post("/v1/score", json={"model": "language-large", "essays": [{"text": ESSAYS["A"]}]})
        assert (answer.status_code, "500 MB" in answer.text) == (409, True)
        assert [one["name"] for one in client.get("/v1/models").json()["models"]] == ["argument", "language"]
        tried = client.post("/try", data={"essay": "My only copy.", "model": "argument-large"})
        assert all(text in said(tried) for text in ("needs a download first", "My only copy."))
        assert "needs a download first" in said(client.get(assignment(client, "language-large")))
        assert "Download 500 MB" in said(client.get("/large-scorers"))
        assert hub == []
        client.post("/large-scorers")
        until(lambda: "They are ready" in said(client.get("/large-scorers")), 30)
        assert len(hub) == 3


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_the_app_shows_progress_and_answers_while_a_class_is_scored(scorer, tmp_path, monkeypatch, is_cancelled):
    may_go_on = Event()
    monkeypatch.setattr(scorings, "states_of", lambda *given: may_go_on.wait(60) and states_of(*given))
    files = {f"{name}.txt": ESSAYS[name] for name in "ABCDEF"}
    with client_of(tmp_path / "workspace", scorer) as client:
        workspace = client.app.state.workspace
        path = assignment(client, workspace.models.chosen)
        added(client, path, files)
        until(lambda: "0 of 6 essays read" in said(client.get(path)), 60)
        assert "1 new essay was added" in said(added(client, assignment(client), {"Ann.txt": ESSAYS["A"]}))
        if is_cancelled:
            client.post(f"{path}/cancel")
        may_go_on.set()
        until(lambda: not client.get(f"{path}/progress").json()["is_running"], 60)
        assert ("F.txt: you cancelled" in said(client.get(path))) == is_cancelled
        assert sorted(gradebook(client, path)) == ([] if is_cancelled else list("ABCDEF"))


def test_a_class_that_was_cut_off_is_scored_at_the_next_start(scorer, tmp_path, monkeypatch):
    with client_of(tmp_path / "workspace", scorer) as client:
        workspace = client.app.state.workspace
        monkeypatch.setattr(scorings, "states_of", lambda *_: until(lambda: not workspace.scorings._running))
        path = assignment(client, workspace.models.chosen)
        added(client, path, {"Ann.txt": ESSAYS["A"], "Bo.txt": ESSAYS["B"]})
        assert gradebook(client, path) == {}
    monkeypatch.setattr(scorings, "states_of", states_of)
    with client_of(tmp_path / "workspace") as client:
        until(lambda: list(gradebook(client, path)) == ["Ann", "Bo"], 60)


def test_the_service_keeps_no_states(scorer, tmp_path, windows_read):
    with client_of(tmp_path / "workspace", scorer) as client:
        windows_read.clear()
        for _ in range(2):
            assert client.post("/v1/score", json={"essays": [{"text": "Phones distract us."}]}).status_code == 200
    assert len(windows_read) == 2


def test_the_flag_is_refused_where_it_would_do_nothing(folder):
    assert "--model language-large" in run("score", TEST, "--language-model", folder).err
    assert "no such folder" in run("serve", "--language-model", "typo").err
    assert "argument-large" in run("tag", TEST, "--model", "language-large").err
