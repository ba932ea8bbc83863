"""The tagger: against Keras, in training, in use, and under a scorer."""

import csv
import io
import json
import pickle
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import DATA, TEST, TRAIN, column, needs_data, read_rows, run, succeed, trained_once, write_rows
from pages import MARKUP, opened
from scipy.special import expit, softmax

from nea_disco import EssayRegressor, InputError, ModelFileError, Scorer, Tagger
from nea_disco.backend import tf
from nea_disco.config import EncoderConfig, TaggerConfig
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.evaluation.spans import span_figures
from nea_disco.features.corpus import analyse
from nea_disco.features.language_model.cache import roberta_base
from nea_disco.features.overlap import type_overlap
from nea_disco.features.tagger.network import effectiveness, tag
from nea_disco.features.tagger.segments import segment_inputs
from nea_disco.model_file.reading import read_model
from nea_disco.model_file.spec import TaggerSpec
from nea_disco.model_file.writing import model_bytes
from nea_disco.models.encoder import TextEncoder, encoder_network
from nea_disco.models.inference import model_file_of, outputs
from nea_disco.models.tagger import build_tagger
from nea_disco.pretrained import ARGUMENT
from nea_disco.text.document import Document
from nea_disco.text.elements import DISCOURSE_TYPES, Element
from nea_disco.training.tagger_trainer import calibration, tagging_losses, word_dropout
from nea_disco.training.updates import Updater

COLUMNS = [
    "essay_id",
    "discourse_type",
    "start",
    "end",
    "text",
    "effectiveness",
    "ineffective",
    "adequate",
    "effective",
]
TEXTS = column(TEST, "text")
BEST = [row["text"] for row in read_rows(TRAIN) if float(row["cohesion"]) >= 4]


def table(text):
    return pd.DataFrame(csv.DictReader(io.StringIO(text, newline="")))


@pytest.fixture(scope="module")
def own(tmp_path_factory, pretrained):
    """A tagger for labels that follow a rule: the first sentence is a weak Opening, and the last a strong Closing."""
    rows = []
    for essay in read_rows(TRAIN) + read_rows(TEST):
        first, *_, last = (one for paragraph in Document(essay["text"]).paragraphs for one in paragraph.sentences)
        for name, span, rating in (("Opening", first, "Ineffective"), ("=Closing", last, "Effective")):
            rows.append({"essay_id": essay["essay_id"], "type": name, "start": span.start, "end": span.end})
            rows[-1]["effectiveness"] = rating
    spans = write_rows(tmp_path_factory.mktemp("spans") / "spans.csv", rows)
    command = ["train-tagger", TRAIN, "--spans", spans, "--test", TEST, "--encoder", pretrained.encoder]
    command += ["--score", "content", "--epochs", 10, "--batch-size", 4]
    folder, result = trained_once(tmp_path_factory, "tagger", *command)
    return folder, result, command


@pytest.mark.parametrize("reads_language_model", [False, True])
def test_the_runtime_gives_what_keras_does(reads_language_model):
    rng, corpus = np.random.default_rng(0), analyse(map(Document, [*TEXTS[:4], "One"]))
    tokenizer, spec = new_tokenizer(corpus, EncoderConfig()), TaggerSpec({"A": 0.3, "B": 0.3}, True, ("a", "b"))
    encoder = encoder_network(np.zeros((len(tokenizer.vocabulary), 6), np.float32), 5)
    sample = rng.normal(size=(9, 3)) if reads_language_model else None
    model = build_tagger(encoder, spec, TaggerConfig(units=4, rating_units=7), sample)
    for weight in model.weights:
        weight.assign(rng.normal(0, 0.3, weight.shape))
    saved = read_model(model_bytes(model_file_of(TextEncoder(encoder, tokenizer), model, tagging=spec)), "tagger")
    batch = {name: rows.padded(np.arange(5)) for name, rows in segment_inputs(corpus, tokenizer).items()}
    if reads_language_model:
        saved = replace(saved, language_model=roberta_base())
        batch["segment_states"] = rng.normal(size=(*batch["segments"].shape, 3)).astype(np.float16)
    ends = batch["segments"].sum(axis=1)
    spans = np.array([[[0, end, 1], [end // 3, end // 2 + 1, 2], [end - 1, end, 2]] for end in ends], np.int32)
    given = {**batch, "spans": spans, "seeds": np.zeros(5, np.int64)}
    expected = {
        name: np.array(rows) for name, rows in outputs(model, tf.nest.map_structure(tf.constant, given)).items()
    }

    (segments, essays), real = tag(saved, batch), batch["segments"] > 0
    np.testing.assert_allclose(segments["types"][real], softmax(expected["types"], 2).swapaxes(0, 1)[real], atol=1e-5)
    np.testing.assert_allclose(
        segments["boundaries"][real], expit(expected["boundaries"]).swapaxes(0, 1)[real], atol=1e-5
    )
    np.testing.assert_allclose(essays["tagger_scores"], expected["scores"], atol=1e-5)
    for at, kept in enumerate(real):
        rated = effectiveness(saved, segments["ratings"][at, kept], batch["segments"][at, kept], spans[at])
        np.testing.assert_allclose(rated, softmax(expected["effectiveness"][at], 1), atol=1e-5)


def test_the_losses_by_hand_and_none_for_a_label_that_an_essay_lacks():
    predicted = {"types": tf.zeros((3, 2, 4)), "boundaries": tf.zeros((3, 2, 1)), "effectiveness": tf.zeros((2, 2, 3))}
    batch = {
        "segments": tf.constant([[5, 2, 0], [1, 1, 1]]),
        "labels": tf.ones((2, 3, 2), tf.int32),
        "is_labelled": tf.constant([1.0, 0]),
        "ratings": tf.constant([[[0.0, 0, 0], [0, 0, 0]], [[0, 1, 0], [0, 0, 0]]]),
        "targets": tf.constant([[1.0], [0]]),
        "known": tf.constant([[1.0], [0]]),
    }
    losses = tagging_losses(predicted | {"scores": tf.fill((2, 1), 0.5)}, batch)
    wanted = [[2 * np.log(4) / 45, 2 * np.log(2) / 45, 0, 0.25], [0, 0, np.log(3) / 9, 0]]
    np.testing.assert_allclose(losses, wanted, atol=1e-6)


def test_word_dropout_spares_padding_and_paragraph_marks():
    tokens = np.tile([0, 2, 7, 9], (2, 2000))
    dropped = word_dropout(tf.constant(tokens, tf.int32), tf.constant([1, 2], tf.int64), 0.1).numpy()
    assert (dropped[tokens < 3] == tokens[tokens < 3]).all()
    assert (set(dropped[dropped != tokens]), np.mean(dropped[tokens > 2] == 1)) == ({1}, pytest.approx(0.1, abs=0.015))


def test_it_learns_a_users_own_labels_and_reports_what_tag_gives(own, browser, tmp_path):
    folder, result, command = own
    found, tagger = json.loads((folder / "metrics.json").read_text()), Tagger.load(folder / "tagger.h5")
    assert (tagger.types, found["measured_on"], found["essays"]) == (("=Closing", "Opening"), "test", 8)
    assert found["f1"] > 0.8
    assert found["effectiveness"]["log_loss"] < found["effectiveness"]["prior"] / 2
    assert f"{found['f1']:.3f}" in result.out
    sides = pd.read_csv(command[3]).rename(columns={"type": "discourse_type"}), tagger.tag(TEST)
    elements = [
        [
            [Element(*row) for row in side[side.essay_id == name][COLUMNS[1:4]].to_numpy()]
            for name in column(TEST, "essay_id")
        ]
        for side in sides
    ]
    assert span_figures(TEXTS, *elements)["f1"] == found["f1"]
    assert opened(browser, folder / "report.html", tmp_path)[:2] == ["Spans", "Training curves"]
    assert ",'=Closing," in succeed("tag", TEST, "--model", folder / "tagger.h5").out


def test_an_interrupted_run_resumes_to_the_same_tagger(own, tmp_path, monkeypatch):
    folder, _, command = own
    update = Updater.update

    def interrupting(self, part, rate, number):
        if number == 20:
            raise KeyboardInterrupt
        return update(self, part, rate, number)

    with monkeypatch.context() as patch:
        patch.setattr(Updater, "update", interrupting)
        assert run(*command, "--out", tmp_path).status == 130
    assert "resumed after 2 epochs" in succeed(*command, "--out", tmp_path, "--resume").err
    first, second = (Tagger.load(run / "tagger.h5").tag(TEXTS) for run in (folder, tmp_path))
    pd.testing.assert_frame_equal(first, second, atol=1e-5)


def test_kaggles_folder_and_table_train_a_tagger_with_none_of_our_weights(tmp_path):
    (tmp_path / "train").mkdir()
    for name, text in enumerate(TEXTS):
        (tmp_path / f"train/E{name}.txt").write_text(text, encoding="utf-8")
    spans = Tagger.load().tag(TEXTS[:-1])
    columns = {"start": "discourse_start", "end": "discourse_end", "text": "discourse_text"}
    spans = spans.assign(id="E" + spans.essay_id.astype(str)).astype({"start": float, "end": float})
    spans[["id", *columns, "discourse_type"]].rename(columns=columns).to_csv(tmp_path / "train.csv", index=False)
    flags = ["--spans", tmp_path / "train.csv", "--encoder", "none", "--epochs", 1, "--out", tmp_path / "run"]
    assert "CC BY" not in succeed("train-tagger", tmp_path / "train", *flags).err
    assert column(tmp_path / "run/left-out.csv", "reason") == ["no span and no score"]
    assert set(Tagger.load(tagger := tmp_path / "run/tagger.h5").types) == set(spans.discourse_type)
    assert "trained on no effectiveness" in run("tag", tmp_path / "train", "--model", tagger, "--spans", flags[1]).err


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("a,Claim,0,99", "spans.csv, row 2: the span from 0 to 99 is outside"),
        ("a,Claim,0,4\nz,Claim,0,4", 'spans.csv, row 3: no essay has the id "z"'),
        ("a,Claim,0,4\na,Lead,2,7", "spans.csv, row 3: the span overlaps that of row 2"),
        ("a,Claim,0,4", "only one essay has spans"),
        ("a,Unannotated,0,4", "no span is of an essay in"),
    ],
)
def test_bad_labels_stop_training_before_it_writes(rows, said, tmp_path):
    (tmp_path / "essays.csv").write_text("essay_id,text\na,Ban all phones.\nb,Keep them.\n")
    (tmp_path / "spans.csv").write_text(f"essay_id,discourse_type,start,end\n{rows}\n")
    result = run("train-tagger", tmp_path / "essays.csv", "--spans", tmp_path / "spans.csv", "--out", tmp_path / "run")
    assert (result.status, said in result.err, (tmp_path / "run").exists()) == (1, True, False)


def test_each_row_is_a_slice_of_the_users_raw_text(tmp_path):
    untidy = [
        f"\xa0 \r\n{text}\u2026".replace("\n", "\r\n").replace("'", "\u2019").replace("e ", "e\u0301  ")
        for text in TEXTS
    ]
    texts = dict(zip("abcdefghijk", [*untidy, "", "Hello", f"{TEXTS[0]} {MARKUP}"], strict=True))
    essays = write_rows(tmp_path / "essays.csv", [{"essay_id": name, "text": text} for name, text in texts.items()])
    result = succeed("tag", essays)
    rows = table(result.out).astype({"start": int, "end": int} | dict.fromkeys(COLUMNS[6:], float))
    assert (list(rows), set(rows.discourse_type) <= set(DISCOURSE_TYPES)) == (COLUMNS, True)
    assert [texts[row.essay_id][row.start : row.end] for row in rows.itertuples()] == rows.text.tolist()
    assert all((own.start.to_numpy()[1:] >= own.end.to_numpy()[:-1]).all() for _, own in rows.groupby("essay_id"))
    np.testing.assert_allclose(rows[COLUMNS[6:]].sum(axis=1), 1, atol=1e-5)
    assert rows[COLUMNS[6:]].idxmax(axis=1).tolist() == rows.effectiveness.str.lower().tolist()
    bare = result.err.partition("so they have no row: ")[2].rstrip(".\n").split(", ")
    assert ("i" in bare, sorted([*rows.essay_id.unique(), *bare])) == (True, list(texts))
    for tagger in (Tagger.load(), pickle.loads(pickle.dumps(Tagger.load("argument")))):
        pd.testing.assert_frame_equal(tagger.tag(pd.Series(texts)), rows, atol=1e-5)


def test_given_spans_keep_their_order_and_offsets_and_get_the_ratings_of_found_ones(tmp_path):
    found = Tagger.load().tag(TEST).sample(frac=1, random_state=0).reset_index(drop=True)
    odd = pd.DataFrame([[found.essay_id[0], "claim", 1, 2], [found.essay_id[0], "Lead", 0, 60]], columns=COLUMNS[:4])
    pd.concat([found[COLUMNS[:4]], odd]).to_csv(spans := tmp_path / "spans.csv", index=False)
    succeed("tag", TEST, "--spans", spans, "--out", tmp_path / "rated.csv")
    rated = pd.read_csv(tmp_path / "rated.csv")
    pd.testing.assert_frame_equal(rated[:-2], found, atol=1e-4)
    assert rated[COLUMNS[1:4]][-2:].to_numpy().tolist() == [["Claim", 1, 2], ["Lead", 0, 60]]
    pd.testing.assert_frame_equal(Tagger.load().tag(TEST, pd.read_csv(spans)), rated, atol=1e-5)
    with pytest.raises(InputError, match='the type "Thesis" is none of: Lead, Position'):
        Tagger.load().tag(TEST, odd.assign(discourse_type="Thesis"))
    assert "would be lost" in run("tag", TEST, "--spans", spans, "--out", spans).err


def test_an_essay_alone_gets_the_spans_that_it_gets_in_a_crowd():
    tagger = Tagger.load()
    alone = pd.concat([tagger.tag(pd.Series({at: text})) for at, text in enumerate(TEXTS)], ignore_index=True)
    pd.testing.assert_frame_equal(alone, tagger.tag(TEXTS), atol=1e-5)
    assert (list(tagger.tag([])), len(tagger.tag([None, " "]))) == (COLUMNS, 0)


def test_a_file_of_the_wrong_kind_is_named_as_such(own, trained):
    with pytest.raises(ModelFileError, match=r"from train-scorer\. Give a tagger\.h5"):
        Tagger.load(trained.model)
    assert "which takes this file as its encoder" in run("score", TEST, "--model", own[0] / "tagger.h5").err


def test_the_shipped_model_finds_the_frame_of_an_argument_and_misses_its_evidence():
    spans, scorer = Tagger.load().tag(BEST), Scorer.load("argument")
    by_essay = spans.groupby("essay_id").discourse_type
    assert np.mean(by_essay.last() == "Concluding Statement") > 0.8
    assert np.mean(by_essay.agg(lambda types: {"Position", "Evidence"} <= set(types))) > 0.8
    scores, bare = scorer.score(BEST), list(BEST)
    assert list(scores) == ["holistic", "argument_strength", "flags"]
    for span in spans[spans.discourse_type == "Evidence"].itertuples():
        bare[span.essay_id] = bare[span.essay_id].replace(span.text, "")
    # These essays are so short that they start near the bottom of the scale.
    assert np.mean(scores.argument_strength - scorer.score(bare).argument_strength) > 0.05
    assert (
        scorer.score([f"{text}\n\n{text}" for text in BEST]).argument_strength - scores.argument_strength
    ).mean() < 0


def test_a_users_own_file_named_argument_comes_first(trained, tmp_path, monkeypatch):
    shutil.copy(trained.model, tmp_path / "argument")
    monkeypatch.chdir(tmp_path)
    assert Scorer.load("argument").traits == ("cohesion", "content")


@pytest.mark.parametrize(
    ("flags", "has_own_encoder"),
    [(["--encoder", "argument", "--freeze-encoder", "--pfe"], False), (["--encoder", "none", "--pfe"], True)],
)
def test_a_scorer_carries_the_tagger_in_its_one_file_with_its_licence(flags, has_own_encoder, tmp_path):
    command = ["train-scorer", TRAIN, "--score", "content", "--epochs", 1, "--order-traits", "none", "--test", TEST]
    assert succeed(*command, *flags, "--out", tmp_path).err.count("CC BY-NC-SA") == 1
    with h5py.File(model := tmp_path / "scorer.h5") as file, h5py.File(ARGUMENT) as shipped:
        assert (file.attrs["licence"], "model_weights" in file["tagger"]) == (shipped.attrs["licence"], has_own_encoder)
    pd.testing.assert_frame_equal(Tagger.load(model).tag(TEXTS), Tagger.load().tag(TEXTS))
    # The scores on Keras, whose model is the one that was trained.
    on_keras = Scorer.load(model, precision="bfloat16").score(TEXTS).content
    np.testing.assert_allclose(Scorer.load(model).score(TEXTS).content, on_keras, atol=0.05)


@pytest.mark.parametrize("settings", [{"pfe_from": "rules", "encoder": "none"}, {"preset": "paper"}])
def test_with_the_rules_a_scorer_has_none_of_our_weights(settings, tmp_path):
    regressor = EssayRegressor(pfe=True, epochs=1, order_traits="none", **settings)
    regressor.fit(column(TRAIN, "text"), list(map(float, column(TRAIN, "content")))).save(tmp_path / "scorer.h5")
    with h5py.File(tmp_path / "scorer.h5") as file:
        assert (file.attrs["licence"], "tagger" in file) == ("", False)


def test_other_types_than_persuades_give_no_paragraph_functions(own, tmp_path):
    result = run(
        "train-scorer", TRAIN, "--score", "content", "--pfe", "--encoder", own[0] / "tagger.h5", "--out", tmp_path
    )
    assert "Set --pfe-from to rules" in result.err


def test_probe_measures_spans_evidence_length_and_drafts(browser, tmp_path):
    essays = read_rows(TRAIN)[:12]
    scores, spans = Scorer.load("argument").score(texts := [row["text"] for row in essays]), Tagger.load().tag(texts)
    source = write_rows(
        tmp_path / "a.csv", [{"essay_id": at, "text": texts[at], "holistic": scores.holistic[at]} for at in range(12)]
    )
    spans.to_csv(tmp_path / "spans.csv", index=False)
    drafts = [
        {"writer": at, "draft": number, "text": own, "total": number}
        for at, text in enumerate(BEST[:6])
        for number, own in ((10, text), (9, text[:200]))
    ]
    flags = ["--spans", tmp_path / "spans.csv", "--drafts", write_rows(tmp_path / "drafts.csv", drafts)]
    succeed("probe", source, "--model", "argument", *flags, "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out/metrics.json").read_text())
    assert (found["spans"]["f1"], found["spans"]["paragraph_functions"][0]["accuracy"]) == (1, 1)
    lengths = np.log1p([len(text.split()) for text in texts])
    assert found["length"][0]["pearson"] == pytest.approx(1)
    assert found["length"][0]["length_pearson"] == pytest.approx(np.corrcoef(lengths, scores.holistic)[0, 1], abs=0.02)
    later, earlier = (Scorer.load("argument").score([row["text"] for row in drafts[at::2]]) for at in (0, 1))
    shares = [np.mean(np.sign(later[name] - earlier[name]) + 1) / 2 for name in ("holistic", "argument_strength")]
    assert [row["same_way"] for row in found["drafts"]["outputs"]] == pytest.approx([*shares, 1])
    assert [row["revisions"] for row in found["drafts"]["outputs"]] == [6] * 3
    assert sum(row["group"] == "evidence" for row in found["tricks"]["changes"]) == 4
    assert {"Beyond length", "Spans", "Drafts"} <= set(opened(browser, tmp_path / "out/report.html", tmp_path))
    assert "needs a scorer that carries a tagger" in run("probe", source, *flags, "--out", tmp_path / "other").err


@needs_data
def test_the_shipped_tagger_agrees_with_people_on_development_essays():
    essays, splits, spans = (pd.read_csv(DATA / f"persuade/{name}.csv.gz") for name in ("essays", "splits", "elements"))
    texts = essays.merge(splits).query("split == 'dev'").set_index("essay_id").text[:300]
    sides = [side.groupby("essay_id")[COLUMNS[1:4]] for side in (spans, Tagger.load().tag(texts))]
    elements = [[[Element(*row) for row in side.get_group(name).to_numpy()] for name in texts.index] for side in sides]
    assert span_figures(texts.tolist(), *elements)["f1"] > 0.6


@pytest.mark.parametrize("sharpened", [0.7, 1, 1.5])
def test_calibration_undoes_logits_that_are_too_sure_or_lean_to_one_side(sharpened):
    logits = np.random.default_rng(0).normal(size=(3000, 3))
    gain, shifts = calibration(softmax(logits, 1), softmax(sharpened * (logits + np.array([0.4, 0, -0.4])), 1))
    assert [gain, *shifts] == pytest.approx([1 / sharpened, -0.4, 0, 0.4], abs=0.01)


def test_a_types_overlap_is_that_of_its_words_and_their_vectors_with_the_rest():
    tokenizer, texts = read_model(ARGUMENT, "tagger").tokenizer, ["Venus planet Venus bus", "Venus planet bus train"]
    vectors = np.zeros((len(tokenizer.vocabulary), 2))
    vectors[tokenizer.ids(["Venus", "planet", "bus", "train"])] = [[1, 0], [1, 0], [0, 1], [0, 1]]
    found = type_overlap(analyse(map(Document, texts)), tokenizer, vectors, np.array([0, 0, 2, 2] * 2), 3)
    half = 0.5**0.5
    np.testing.assert_allclose(found, [[half, 0, half, half, 0, half], [0] * 6], atol=0.01)
