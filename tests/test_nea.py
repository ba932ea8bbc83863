import json
import pickle
import re
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, read_rows, run, succeed
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from nea_disco import NeaDiscoError, Scorer
from nea_disco.backend import keras, tf
from nea_disco.compat.nea.files import read_nea_essays, read_vocabulary
from nea_disco.compat.nea.models import build_nea_encoder
from nea_disco.compat.nea.tokenizer import NEA_RESERVED, NeaTokenizer, nea_vocabulary, nea_words
from nea_disco.config import NeaNetwork
from nea_disco.models.layers import StateDropout
from nea_disco.models.recurrent import set_dropout
from nea_disco.training.updates import Updater

HEADER = "essay_id\tessay_set\tessay\trater1_domain1\trater2_domain1\trater3_domain1\tdomain1_score"
SMALL = ["-e", 6, "-r", 5, "-b", 8]


@pytest.fixture(scope="module")
def folds(tmp_path_factory):
    """The sample as ASAP's prompts 1 and 3, cut into two folds."""
    folder, lines = tmp_path_factory.mktemp("asap"), [HEADER]
    for at, row in enumerate(read_rows(TRAIN) + read_rows(TEST)):
        prompt, score = (1, int(2 * float(row["cohesion"]))) if at % 2 else (3, min(int(float(row["cohesion"])) - 1, 3))
        lines.append(f'{at}\t{prompt}\t"Caf\xe9 @CAPS{at} {" ".join(row["text"].split())}\t\t\t\t{score}')
    (folder / "asap.tsv").write_bytes("\r\n".join(lines).encode("cp1252"))
    for fold in range(2):
        (folder / f"fold_{fold}").mkdir()
        for part, ids in zip(
            ("dev", "test", "train"), np.split(np.roll(np.arange(41), 10 * fold), [10, 20]), strict=True
        ):
            (folder / f"fold_{fold}/{part}_ids.txt").write_text("\n".join(map(str, ids)))
    assert "1 ids have no essay" in succeed("cut-folds", folder / "asap.tsv", "--folds", folder, "--out", folder).err
    return folder


def files(folds, fold=0):
    parts = zip(("-tr", "-tu", "-ts"), ("train", "dev", "test"), strict=True)
    return [word for flag, part in parts for word in (flag, folds / f"fold_{fold}/{part}.tsv")]


@pytest.fixture(scope="module")
def one_prompt(folds, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nea")
    succeed("train-nea", *files(folds), *SMALL, "-p", 1, "-v", 40, "-a", "adadelta", "--epochs", 3, "-o", folder)
    return folder


def test_the_fold_files_hold_the_rows_as_they_were(folds):
    lines = (folds / "asap.tsv").read_text("cp1252").splitlines()
    assert (folds / "fold_0/test.tsv").read_text("utf-8").splitlines() == [HEADER, *lines[11:21]]


def test_a_prompts_number_is_read_as_one_and_moved_columns_are_refused(tmp_path):
    path = tmp_path / "in.tsv"
    path.write_text("\n".join([HEADER, *(f"{at}\t{own}\tHi.\t\t\t\t3" for at, own in enumerate(["1.0", "2.0", "x"]))]))
    essays = read_nea_essays(path, 1)
    assert (essays.ids, essays.faults) == (["0", "2"], [None, 'the prompt "x" in the second column is not a number'])
    path.write_text("\t".join(HEADER.split()[::-1]) + "\n3\t\t\t\tHi.\t1\t1")
    with pytest.raises(NeaDiscoError, match="ASAP's layout"):
        read_nea_essays(path, 1)


def test_neas_files_and_log(one_prompt):
    names = {
        f"{part}_{name}.txt" for part in ("dev", "test") for name in ("ref", "pred_-1", "pred_0", "pred_1", "pred_2")
    }
    assert {path.name for path in (one_prompt / "preds").iterdir()} == names
    assert re.fullmatch(r"(\d+\n){5}", (one_prompt / "preds/dev_ref.txt").read_text())
    assert re.fullmatch(r"(\d+\.\d{8}\n){5}", (one_prompt / "preds/dev_pred_2.txt").read_text())
    vocabulary = read_vocabulary(one_prompt / "vocab.txt")
    assert (len(vocabulary), "@caps" in vocabulary, "caf\xe9" in vocabulary) == (40, True, True)
    with h5py.File(one_prompt / "best_model_weights.h5") as file:
        for layer in json.loads((one_prompt / "model_arch.json").read_text())["layers"]:
            assert [list(array.shape) for array in file[layer["name"]].values()] == layer["weights"]

    human, log, kappas = np.loadtxt(one_prompt / "preds/dev_ref.txt"), (one_prompt / "log.txt").read_text(), []
    for epoch in range(-1, 3):
        scores = np.loadtxt(one_prompt / f"preds/dev_pred_{epoch}.txt")
        both = [
            cohen_kappa_score(human, np.rint(scores), labels=np.arange(2, 13), weights=kind)
            for kind in ("quadratic", "linear")
        ]
        ranks = [test(human, scores).statistic for test in (stats.pearsonr, stats.spearmanr, stats.kendalltau)]
        logged = re.findall(r"\[DEV\] +QWK: (.+), LWK: (.+), PRS: (.+), SPR: (.+), Tau: (.+)", log)[epoch + 1]
        assert list(map(float, logged)) == pytest.approx(both + ranks, abs=1e-3)
        kappas.append(round(both[0], 9))
    assert f"Best @ Epoch {np.argmax(kappas) - 1}" in log


def test_the_saved_scorer_gives_the_best_epochs_scores(folds, one_prompt, tmp_path):
    best = json.loads((one_prompt / "metrics.json").read_text())["best_epoch"]
    succeed("score", folds / "fold_0/test.tsv", "--model", one_prompt / "scorer.h5", "--out", tmp_path / "s.csv")
    scores = pd.read_csv(tmp_path / "s.csv")["domain1_score"][1::2]
    np.testing.assert_allclose(scores, np.loadtxt(one_prompt / f"preds/test_pred_{best}.txt"), atol=1e-5)


def test_all_prompts_a_second_run_and_the_average(folds, one_prompt, trained, tmp_path):
    first = shutil.copytree(one_prompt, tmp_path / "runs/first")
    flags = [
        "-t",
        "bregp",
        "-c",
        4,
        "--aggregation",
        "attsum",
        "-l",
        "mae",
        "--dropout",
        -1,
        "--maxlen",
        120,
        "--epochs",
        1,
    ]
    succeed("train-nea", *files(folds, 1), *SMALL, *flags, "-p", 0, "--vocab-path", first / "vocab.txt", "-o", first)
    assert not (first / "preds/dev_pred_1.txt").exists()
    assert "more than --maxlen" in (first / "left-out.csv").read_text()
    scores = Scorer.load(first / "scorer.h5").score(folds / "fold_1/test.tsv")["domain1_score"]
    found = json.loads((first / "metrics.json").read_text())
    np.testing.assert_allclose(scores, np.loadtxt(first / f"preds/test_pred_{found['best_epoch']}.txt"), atol=1e-5)

    prompts = found["traits"]["domain1_score"]["NEA"]["prompts"]
    mean = (
        (prompts["1"]["qwk"] + json.loads((one_prompt / "metrics.json").read_text())["qwk"]) / 2 + prompts["3"]["qwk"]
    ) / 2
    result = succeed("average-nea", tmp_path, one_prompt)
    assert (result.out.split()[-1], "different sets of flags" in result.err) == (f"{mean:.3f}", True)
    assert "another command" in run("train-nea", *files(folds), "-o", trained.folder).err


def test_a_stock_unit_resumes_to_the_same_scores(folds, tmp_path, monkeypatch):
    command = ["train-nea", *files(folds), *SMALL, "-p", 3, "-u", "gru", "-t", "reg", "--epochs", 2, "--resume"]
    succeed(*command, "-o", tmp_path / "unbroken")
    update = Updater.update

    def interrupted(self, part, rate, number):
        if number == 4:
            monkeypatch.undo()
            raise KeyboardInterrupt
        return update(self, part, rate, number)

    monkeypatch.setattr(Updater, "update", interrupted)
    assert run(*command, "-o", tmp_path / "broken").status == 130
    assert "has not finished" in run("average-nea", tmp_path).err
    succeed(*command, "-o", tmp_path / "broken")
    assert len({(tmp_path / name / "preds/test_pred_1.txt").read_text() for name in ("broken", "unbroken")}) == 1
    assert (tmp_path / "broken/log.txt").read_text().count("[DEV]  QWK") == 4


NETWORKS = [
    ("regp", "lstm", 0, 3, "mot"),
    ("breg", "lstm", 4, 3, "mot"),
    ("bregp", "gru", 0, 3, "attmean"),
    ("reg", "simple", 4, 3, "mot"),
    ("regp", "lstm", 4, 0, "attsum"),
]


@pytest.mark.parametrize(("model_type", "unit", "filters", "units", "aggregation"), NETWORKS)
def test_each_network_is_stock_layers_on_each_essay_alone(model_type, unit, filters, units, aggregation):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(9, 5)).astype(np.float32)
    model = build_nea_encoder(vectors, NeaNetwork(model_type, unit, 5, filters, 2, units, aggregation, dropout=0.1))
    for weight in model.weights[1:]:
        weight.assign(rng.normal(0, 0.5, weight.shape))
    essays = [rng.integers(1, 9, length) for length in (7, 1, 4)]
    inputs = {"tokens": np.array([np.pad(ids, (0, 7 - len(ids))) for ids in essays], np.int32)}

    def alone(ids):
        steps = vectors[ids][None]
        if filters:
            steps = model.get_layer("convolution").stock(steps)
        directions = model.get_layer("recurrent").directions if units else []
        states = [direction(steps[:, ::-1] if back else steps)[0].numpy() for back, direction in enumerate(directions)]
        if not model_type.endswith("p"):
            return np.concatenate([direction[-1] for direction in states])
        joined = np.hstack(
            [direction[::-1] if back else direction for back, direction in enumerate(states)] or [steps[0]]
        )
        if aggregation == "mot":
            return joined.mean(axis=0)
        kernel, query = model.get_layer("attention").get_weights()
        shares = np.exp(np.tanh(joined @ kernel) @ query)
        return shares / shares.sum() @ joined / (len(ids) if aggregation == "attmean" else 1)

    np.testing.assert_allclose(model(inputs)["vector"], [alone(ids) for ids in essays], atol=1e-5)
    set_dropout(model.layers, 0.5)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(model(inputs, training=True)["vector"])
    assert all(np.any(tf.convert_to_tensor(gradient)) for gradient in tape.gradient(total, model.trainable_weights))


def test_dropout_before_pooling_has_its_rate_and_no_pattern():
    mask = StateDropout(0.3).mask(tf.constant([1, 2], tf.int64), 400, 300).numpy()
    assert (np.mean(mask == 0), mask.mean()) == pytest.approx((0.3, 1), abs=0.005)
    for lines in (mask[:, 0], mask[:, 0].T):
        assert np.std(np.corrcoef(lines)[np.triu_indices(len(lines), 1)]) < 1.1 * lines.shape[1] ** -0.5


def test_a_new_lstm_sees_length_through_the_mean():
    keras.utils.set_random_seed(0)
    model = build_nea_encoder(np.ones((3, 5), np.float32), NeaNetwork(embdim=5, rnndim=20))
    short, long = model({"tokens": (np.arange(400) < [[200], [400]]).astype(np.int32)})["vector"]
    assert np.linalg.norm(long - short) > 0.1 * np.linalg.norm(short)


def test_tokens_and_vocabulary():
    tokens = nea_words('@CAPS12 doesn\'t "pay" 3.50, or 1,000 well-known @NUM1.')
    assert tokens == ["@caps", "does", "n't", "``", "pay", "''", "3.50", ",", "or", "1,000", "well-known", "@num", "."]
    assert nea_words("Meet @ 5 today @") == ["meet", "@", "today", "@"]
    counts = {"b": 2, "a": 2, "7": 9, "once": 1, "the": 5}
    assert [nea_vocabulary(counts, size)[3:] for size in (0, 5, 99)] == [
        ("the", "a", "b"),
        ("the", "a"),
        ("the", "a", "b", "once"),
    ]
    assert list(NeaTokenizer(nea_vocabulary(counts, 5)).ids(["the", "-3.5", "b"])) == [3, 2, 1]


WORDS = (*NEA_RESERVED, "caf\xe9", "n't")
PYTHON_2 = b"(dp0\nS'<pad>'\np1\nI0\nsVcaf\xe9\np2\nI3\nsS'<unk>'\np3\nI1\nsS'<num>'\np4\nI2\nsS\"n't\"\np5\nI4\ns."


@pytest.mark.parametrize(
    "content",
    [
        *(
            pickle.dumps({word: at for at, word in reversed(list(enumerate(WORDS)))}, protocol)
            for protocol in (0, 2, 5)
        ),
        PYTHON_2,
        PYTHON_2.replace(b"\n", b"\r\n"),
        "\r\n".join(WORDS).encode("utf-8-sig"),
    ],
)
def test_vocabularies(tmp_path, content):
    (tmp_path / "vocab").write_bytes(content)
    assert read_vocabulary(tmp_path / "vocab") == WORDS


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


@pytest.mark.parametrize(
    "content",
    [
        *(pickle.dumps(value, protocol) for value in (Trap(), {"<pad>": Trap()}) for protocol in (0, 4)),
        *map(pickle.dumps, (list(WORDS), {"<pad>": 0, "<unk>": 1, "<num>": 9}, {0: "<pad>"}, {"a": 0})),
        PYTHON_2[:30],
        b"",
    ],
)
def test_a_pickle_of_anything_else_is_refused_and_never_run(tmp_path, monkeypatch, content):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vocab.pkl").write_bytes(content)
    with pytest.raises(NeaDiscoError, match=r"vocab\.pkl"):
        read_vocabulary("vocab.pkl")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-p", 2], "no essay is of prompt 2"),
        (["-tr", TRAIN], "NEA's files have ASAP's layout"),
        (["-t", "reg", "-r", 0], "needs a recurrent layer"),
        (["--maxlen", 2], "under --maxlen: too few essays"),
        (["--emb", "vectors.txt"], "are 2 wide, but -e is 50"),
    ],
)
def test_bad_input(folds, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vectors.txt").write_text("the 0.1,0.2\n")
    result = run("train-nea", *files(folds), *flags, "-o", "out")
    assert (result.status, message in result.err, (tmp_path / "out").exists()) == (1, True, False), result.err
