from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from conftest import TRAIN, corpus_of

from nea_disco.backend import tf
from nea_disco.config import KINDS, EncoderConfig, PretrainConfig
from nea_disco.data.error_types import error_tables
from nea_disco.data.negatives import NegativeSampler, position_labels
from nea_disco.data.pieces import PieceFinder
from nea_disco.data.randomness import Stream, random_uniform
from nea_disco.data.vocabulary import new_tokenizer
from nea_disco.features.inputs import plan
from nea_disco.io.essays import read_essays
from nea_disco.text.indicators import built_in_indicators

SAMPLE = read_essays(TRAIN).texts


def make(texts, kinds, by_sense=True, lowercase=False, paragraph_tokens=True, injects=False):
    corpus, indicators = corpus_of(texts), built_in_indicators()
    settings = EncoderConfig(min_count=1, min_essays=1, lowercase=lowercase)
    tokenizer = new_tokenizer(corpus, settings, paragraph_tokens, indicators.openers)
    pieces = [PieceFinder(tokenizer, indicators, by_sense).pieces(corpus, KINDS[kind].unit) for kind in kinds]
    moves = PretrainConfig(shuffles=tuple(kinds), swap_by_sense=by_sense).moves
    ids, vectors = corpus.ids(tokenizer), np.random.default_rng(0).normal(size=(len(tokenizer.vocabulary), 4))
    errors = error_tables(tokenizer, vectors, ids) if injects else None
    return NegativeSampler(ids, pieces, moves, tokenizer.recased_ids(), errors, positions=True), tokenizer


def draw(made, seed=0, size=64, essays=None):
    """Each essay's number, with its tokens and its negative's."""
    negatives, tokenizer = made
    batches = negatives.batches(
        np.arange(len(negatives.lengths)) if essays is None else essays, size, np.random.default_rng(seed)
    )
    drawn = {}
    for essays, batch in zip(batches.plan, batches.dataset(), strict=True):
        rows = [
            [tokenizer.vocabulary[n] for n in np.trim_zeros(row, "b")]
            for row in negatives.pairs(batch)["tokens"].numpy()
        ]
        drawn |= {int(essay): (rows[at], rows[at + len(essays)]) for at, essay in enumerate(essays)}
    return drawn


def outcomes(text, kind, **options):
    return Counter(" ".join(negative) for _, negative in draw(make([text] * 300, [kind], **options)).values())


def test_paragraph_shuffles_reach_every_other_order():
    seen = outcomes("A.\n\nB b.\n\nC.", "paragraph")
    a, b, c = "A .", "B b .", "C ."
    assert set(seen) == {" \n ".join(order) for order in [(a, c, b), (b, a, c), (b, c, a), (c, a, b), (c, b, a)]}
    assert min(seen.values()) > 30


def test_sentence_shuffles_keep_the_boundaries_at_the_same_sentence_counts():
    assert set(outcomes("Go. Go.\n\nStop it!", "sentence")) == {"Go . Stop it ! \n Go .", "Stop it ! Go . \n Go ."}
    assert set(outcomes("Go.\n\nStop it!", "sentence", paragraph_tokens=False)) == {"Stop it ! Go ."}


def test_indicators_move_whole_and_each_slot_keeps_its_case():
    assert set(outcomes("On the other hand, I ran because I could.", "indicator")) == {
        "Because , I ran on the other hand I could ."
    }


def test_by_default_an_indicator_moves_only_to_a_slot_of_another_sense():
    text = "A since b because c but d"
    assert set(outcomes(text, "indicator")) == {"A but b because c since d", "A since b but c because d"}
    assert len(outcomes(text, "indicator", by_sense=False, lowercase=True)) == 5


def test_essays_that_a_kind_cannot_corrupt():
    texts = [
        "One. Two.",
        "Same.\n\nSame.",
        "It is since a because b.",
        "HOWEVER it is, because it is.",
        "A but b.\n\nIf c.",
    ]
    negatives, _ = made = make(texts, list(KINDS)[:3])
    assert negatives.corruptible.astype(int).tolist() == [[1, 0, 0, 0, 1], [0, 0, 0, 0, 1], [0, 0, 0, 0, 1]]
    assert sorted(draw(made)) == [0, 4]


def test_a_partial_shuffle_reverses_one_run_and_never_a_palindrome():
    seen = outcomes("A. B.\n\nC. D.", "partial-sentence")
    assert {"".join(filter(str.isalpha, negative)) for negative in seen} == {
        "BACD",
        "ACBD",
        "ABDC",
        "CBAD",
        "ADCB",
        "DCBA",
    }
    assert {negative.split(" ").index("\n") for negative in seen} == {4}
    assert set(outcomes("A\n\nB\n\nA", "partial-paragraph")) == {"B \n A \n A", "A \n A \n B"}


def test_clauses_change_places_and_the_capital_stays_at_the_start():
    text = "It is cold, therefore we stay in! We like it but it is wet because of it."
    assert set(outcomes(text, "clause")) == {
        "We stay in , therefore it is cold ! We like it but it is wet because of it ."
    }
    seen = outcomes("I ran off if Bo saw me. Bo hid well when it was dark. It is so very very late.", "clause")
    first, second = (
        ("I ran off if Bo saw me", "Bo saw me if I ran off"),
        ("Bo hid well when it was dark", "It was dark when Bo hid well"),
    )
    assert set(seen) == {f"{first[a]} . {second[b]} . It is so very very late ." for a, b in ((0, 1), (1, 0), (1, 1))}
    assert not make(["We stay in because zebras bite us."], ["clause"])[0].corruptible.any()


@pytest.mark.parametrize(("count", "kept"), [(2, 1), (4, 3), (7, 5)])
def test_a_drop_takes_three_paragraphs_in_ten_with_their_breaks(count, kept):
    paragraphs = [f"{letter} ." for letter in "ABCDEFG"[:count]]
    wanted = {" \n ".join(rest) for rest in combinations(paragraphs, kept)}
    assert set(outcomes("\n\n".join(paragraphs), "paragraph-drop")) == wanted


def test_a_replacement_comes_from_the_same_place_of_another_essay_in_the_same_set():
    made = make(
        ["A\n\nB\n\nC", "V v v v\n\nW\n\nX x x x\n\nY\n\nZ z z z", "Alone", "Held\n\nOut"], ["paragraph-replace"]
    )
    seen = {" ".join(draw(made, seed, essays=np.arange(3))[0][1]) for seed in range(12)}
    assert seen == {"V v v v \n B \n C", "A \n X x x x \n C", "A \n B \n Z z z z"}


@pytest.mark.parametrize("kind", [name for name in KINDS if not name.startswith("paragraph-")])
@pytest.mark.parametrize("paper", [False, True])
def test_a_shuffle_differs_and_holds_the_same_words(kind, paper):
    made = make(SAMPLE, [kind], by_sense=not paper, lowercase=paper, paragraph_tokens=not paper or "paragraph" in kind)
    fold = str.lower if kind in ("indicator", "clause") else str
    for seed in range(3):
        drawn = draw(made, seed)
        assert len(drawn) > (5 if kind == "clause" else 20)
        for original, negative in drawn.values():
            assert original != negative
            assert Counter(map(fold, original)) == Counter(map(fold, negative))
            # A clause that starts with "I" or a name takes its capital along.
            assert (
                kind == "clause"
                or len({sum(token[0].isupper() for token in text) for text in (original, negative)}) == 1
            )


def test_negatives_depend_on_the_seed_and_not_on_the_batch():
    made = make(SAMPLE, KINDS, injects=True)
    first, later = draw(made, seed=1), draw(made, seed=2)
    assert first == draw(made, seed=1, size=3)
    assert all(first[essay] != later[essay] for essay in first)


def test_the_path_for_a_gpu_gives_the_same_negatives(monkeypatch):
    expected = draw(make(SAMPLE, KINDS))
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: ["a GPU"])
    assert draw(make(SAMPLE, KINDS)) == expected


def has_gpu_kernel(operation):
    from tensorflow.python.framework import kernels

    def fits(constraint):
        wanted = operation.node_def.attr[constraint.name]
        return set(wanted.list.type or [wanted.type]) <= set(constraint.allowed_values.list.type)

    registered = kernels.get_registered_kernels_for_op(operation.type).kernel
    return any(kernel.device_type in ("GPU", "DEFAULT") and all(map(fits, kernel.constraint)) for kernel in registered)


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this build of TensorFlow registers no GPU kernels")
def test_every_operation_of_the_corruptions_has_a_gpu_kernel(monkeypatch):
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: ["a GPU"])
    negatives, _ = make(SAMPLE, KINDS, injects=True)
    spec = negatives.batches(np.arange(9), 4, np.random.default_rng(0)).dataset().element_spec
    operations = tf.function(negatives.pairs).get_concrete_function(spec).graph.get_operations()
    assert {"TopKV2", "GatherV2"} <= {operation.type for operation in operations}
    assert {operation.type for operation in operations if not has_gpu_kernel(operation)} == set()
    cpu_only = tf.function(tf.strings.as_string).get_concrete_function(tf.TensorSpec([1])).graph.get_operations()
    assert not all(map(has_gpu_kernel, cpu_only))


def test_the_dataset_makes_the_shuffles_with_no_python_callback():
    dataset = make(SAMPLE, KINDS)[0].batches(np.arange(9), 4, np.random.default_rng(0)).dataset()
    graph = tf.compat.v1.GraphDef.FromString(dataset._as_serialized_graph().numpy())
    used = {node.op for function in graph.library.function for node in function.node_def}
    assert "TopKV2" in used
    assert not [name for name in used if "PyFunc" in name or name.startswith("Random")]


def test_position_labels_by_hand():
    first, middle, last = list(range(10, 24)), [30, 31], list(range(40, 54))
    original, negative = [*first, 2, *middle, 2, *last], [*last, 2, *first, 2, *middle]
    origins = [14 if token == 2 else original.index(token) for token in negative]
    labels = position_labels(*(tf.constant([row], tf.int64) for row in (original, negative, origins))).numpy()[0]
    share, *marks = labels[np.array(negative) != 2].T
    assert share == pytest.approx([(original.index(token) + 0.5) / 32 for token in negative if token != 2])
    assert ["".join(str(int(mark)) for mark in own) for own in marks] == [
        "0" * 14 + "1" * 14 + "00",
        "1" * 14 + "0" * 16,
        "1" * 28 + "00",
        "1" * 14 + "0" * 14 + "11",
        # The first and middle paragraphs still stand together, so there is no seam between them.
        ("1" * 12 + "00") * 2 + "00",
        "000" + "1" * 11 + "0" * 16,
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_position_labels_mark_every_negative_and_no_original_and_follow_tokens_through_errors(kind):
    negatives, _ = make(SAMPLE, [kind], injects=True)
    (batch,) = negatives.batches(np.arange(len(SAMPLE)), 64, np.random.default_rng(0)).dataset()
    pairs = {name: value.numpy() for name, value in negatives.pairs(batch).items()}
    real = pairs["tokens"] > 0
    originals, changed = np.split((pairs["position"][:, :, 3:].any(axis=2) & real).any(axis=1), 2)
    assert not originals.any()
    assert changed[pairs["differs"]].mean() > (0.5 if kind == "paragraph-drop" else 0.99)
    for tokens, places in zip(pairs["tokens"][: len(SAMPLE)], pairs["position"], strict=False):
        assert (places[:, 1] == (np.cumsum(tokens == 2) == 0))[tokens > 0].all()


def test_random_numbers_are_even_and_unrelated():
    seeds = tf.range(300, dtype=tf.int64)
    first, second = (random_uniform(seeds, stream, 300).numpy() for stream in (Stream.ORDER, Stream.ERROR_INJECTION))
    assert np.histogram(first, 10, (0, 1))[0] == pytest.approx([9000] * 10, rel=0.04)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1), first.T):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.015


def test_a_plan_holds_each_essay_once_with_little_padding():
    rng = np.random.default_rng(0)
    lengths = np.r_[rng.integers(100, 900, 5000), 30_000]
    batches = plan(np.arange(5001), lengths, 16, rng)
    assert sorted(np.concatenate(batches)) == list(range(5001))
    assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.03 * lengths.sum()
    assert max(map(len, batches)) == 16


@pytest.mark.parametrize("rng", [None, np.random.default_rng(0)])
def test_a_long_essay_makes_its_batch_no_larger_than_others(rng):
    lengths = np.r_[np.random.default_rng(0).integers(100, 1200, 500), 23_000]
    sizes = [len(batch) * lengths[batch].max() for batch in plan(np.arange(501), lengths, 32, rng)]
    assert max(sizes) <= 32 * 1200


def test_large_batches_for_inference_hold_little_padding():
    lengths = np.random.default_rng(0).integers(100, 900, 400)
    assert sum(len(batch) * lengths[batch].max() for batch in plan(np.arange(400), lengths, 128)) < 1.08 * lengths.sum()


def test_batches_of_every_size_share_one_trace():
    negatives, _ = make(SAMPLE, ["sentence"])
    for size in (2, 3, 5):
        batches = negatives.batches(np.arange(7), size, np.random.default_rng(0))
        assert sum(len(batch["kinds"]) for batch in [*batches.map(dict), *batches.dataset()]) == 14
    assert batches.load.experimental_get_tracing_count() == 1
