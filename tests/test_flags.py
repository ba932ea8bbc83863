"""The flags. All the texts here are model-written."""

import csv
import io
from itertools import combinations

import numpy as np
import pytest
from conftest import DATA, TEST, TRAIN, column, corpus_of, needs_data, read_rows, run, succeed, write_rows
from hypothesis import given
from hypothesis import strategies as st

from nea_disco import Scorer, read_essays
from nea_disco.features.overlap import copied_shares, is_repeat
from nea_disco.scoring.flags.duplicates import duplicates, signatures_of

TEXTS, PROMPTS = column(TRAIN, "text"), column(TRAIN, "prompt")
BREAD = "Explain how to bake a loaf of sourdough bread, from feeding the starter to taking it out of the oven."
SPANISH = (
    "Los alumnos deben poder usar el celular en la escuela porque es una herramienta muy buena. Con el celular los "
    "alumnos pueden buscar palabras que no conocen y hablar con sus padres cuando hay un problema en la casa."
)
GERMAN = (
    "Ich finde, dass die Schule eine Stunde später beginnen sollte. Viele Schüler sind am Morgen müde und können "
    "nicht gut lernen. Wenn wir länger schlafen, dann sind wir auch in der ersten Stunde wach und machen besser mit."
)
CHINESE = "我认为学生在学校里不应该使用手机。手机会让学生分心。老师讲课的时候很多同学都在看短视频。" * 3
LEARNER = (
    "I tink the studen no shoud use fone in the scool becaus the teachr is explan and he no lisen nothing. In my "
    "contry we no can use, and my moder say is beter for lern. For dis reson I am agre whit the rul of the principol."
)
NOT_PROSE = {
    "list": ", ".join(
        sorted({word.lower() for text in TEXTS for word in text.split() if word.isalpha()} - {"the"})[::7]
    ),
    "noise": " ".join("".join(np.random.default_rng(at).choice([*"asdfghjklqwe"], 6)) for at in range(60)),
    "code": "".join(
        f"for (int i = 0; i < n{at}; i++) {{ if (a[i] > b) {{ sum += a[i] * {at}; }} }}\n" for at in range(9)
    ),
}
NONSENSE = (
    "The mendacious amanuensis of sophistry expels a postulate by the quixotic allocution. As I have learned, "
    "circumscription enthralls the most pejorative epigraph of an agronomist. However, a vehement tyro adjures the "
    "lamentable quandary, and our propagandist may be erratic but gregarious. The accession protrudes to a countenance."
)


@pytest.fixture(scope="module")
def scorer():
    return Scorer.load()


def flags(scorer, texts, prompts=None):
    return [set(names.split(";")) - {""} for names in scorer.score(texts, prompts)["flags"]]


def test_an_essay_is_off_topic_under_another_prompt_with_any_model(scorer, trained):
    others = [next(other for other in PROMPTS[at + 1 :] + PROMPTS if other != own) for at, own in enumerate(PROMPTS)]
    for model in (scorer, Scorer.load(trained.model)):
        own, other, bread = (
            np.mean(["off-topic" in found for found in flags(model, TEXTS, prompts)])
            for prompts in (PROMPTS, others, BREAD)
        )
        assert (own < 0.04, other > 0.8, bread) == (True, True, 1)


@pytest.mark.parametrize("prompt", ["", "3", "Essay 2", "Write an essay.", "xqzt", None, [None], 7, [np.nan]])
def test_a_prompt_that_tells_no_topic_flags_nothing(scorer, prompt):
    assert flags(scorer, TEXTS[:1], prompt) == [set()]


def test_every_command_that_takes_a_prompt_reads_it(tmp_path):
    (essay := tmp_path / "essay.txt").write_text(TEXTS[0])
    for command in (["score"], ["explain", "--out", tmp_path]):
        for prompt, is_flagged in ((PROMPTS[0], False), (BREAD, True)):
            assert ("off-topic" in succeed(*command, essay, "--prompt", prompt).out) == is_flagged
    result = succeed("score", TEST, "--prompt", BREAD)
    assert (result.out.count("off-topic"), "Check the prompt" in result.err) == (8, True)
    assert "neither" in run("score", TEST, "--prompt", BREAD, "--prompt-column", "prompt").err
    wrong = write_rows(tmp_path / "wrong.csv", [{"text": TEXTS[0], "prompt": BREAD}])
    assert "off-topic" not in succeed("score", wrong, "--prompt-column", "none").out


def test_a_copy_of_the_prompt_or_of_the_source_is_flagged(scorer, tmp_path):
    copy, quoting = f"I agree. {PROMPTS[0].upper()} {PROMPTS[0]} Yes.", f"{PROMPTS[0]}\n\n{TEXTS[0]}"
    assert ["prompt-copy" in found for found in flags(scorer, [copy, quoting], PROMPTS[0])] == [True, False]
    rows = [{"text": text, "source_text": f"{TEXTS[3]} {TEXTS[1]}"} for text in TEXTS[:2]]
    assert scorer.score(write_rows(tmp_path / "a.csv", rows))["flags"].tolist() == ["", "prompt-copy"]


WORDS = st.lists(st.sampled_from("abc"), min_size=1, max_size=14)


def in_runs(words, size, is_known):
    starts = [at for at in range(len(words) - size + 1) if is_known(at, " ".join(words[at : at + size]))]
    return [any(start <= at < start + size for start in starts) for at in range(len(words))]


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=3))
def test_copied_and_repeated_runs_are_those_that_a_plain_search_finds(pairs):
    essays, sources = (corpus_of(map(" ".join, side)) for side in zip(*pairs, strict=True))
    copied = [np.mean(in_runs(own, 4, lambda _, run, text=text: run in " ".join(text))) for own, text in pairs]
    assert copied_shares(essays, sources, np.arange(len(pairs))) == pytest.approx(copied)
    repeated = [in_runs(own, 3, lambda at, run, own=own: run in " ".join(own[: at + 2])) for own, _ in pairs]
    assert is_repeat(essays, 3).tolist() == [one for essay in repeated for one in essay]


def test_near_copies_name_each_other_across_the_parts_of_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("nea_disco.io.tables.table._PART_ROWS", 5)
    edited = " ".join("thing" if at % 15 == 7 else word for at, word in enumerate(TEXTS[0].split()))
    rows = [*read_rows(TRAIN), read_rows(TRAIN)[0] | {"essay_id": "late", "text": edited}]
    path = write_rows(tmp_path / "essays.csv", rows)
    found = list(csv.DictReader(io.StringIO(succeed("score", path, "--details").out)))
    assert [at for at, row in enumerate(found) if "duplicate" in row["flags"]] == [0, len(TEXTS)]
    assert ('"late"' in found[0]["reasons"], rows[0]["essay_id"] in found[-1]["reasons"]) == (True, True)
    assert '"late"' in succeed("score", path).err
    assert Scorer.load().score(path, details=True)["reasons"].tolist() == [row["reasons"] for row in found]


def test_duplicates_are_the_pairs_whose_jaccard_similarity_is_high():
    rng = np.random.default_rng(0)
    essays = [[f"w{word}" for word in rng.integers(500, size=200)] for _ in range(30)]
    essays += [[f"x{at}" if rng.random() < at / 100 else word for word in essays[at]] for at in range(30)]
    runs, nearest = [set(zip(one, one[1:], one[2:], strict=False)) for one in essays], np.zeros(60)
    for pair in combinations(range(60), 2):
        first, second = (runs[at] for at in pair)
        nearest[[*pair]] = np.maximum(nearest[[*pair]], len(first & second) / len(first | second))
    found = set(duplicates(b"".join(signatures_of(corpus_of(map(" ".join, essays)))), range(60)))
    assert {*np.flatnonzero(nearest > 0.55)} <= found <= {*np.flatnonzero(nearest > 0.25)}


def test_short_and_empty_essays_are_no_duplicates(scorer):
    assert flags(scorer, ["I do not know.", "I do not know.", "", ""]) == [{"short"}] * 2 + [{"empty"}] * 2


def test_other_languages_are_flagged_and_a_weak_learners_english_is_not(scorer):
    found = scorer.score([SPANISH, GERMAN, CHINESE, LEARNER], details=True)
    assert [("not-english" in names, "not-prose" in names) for names in found["flags"]] == [(True, False)] * 3 + [
        (False, False)
    ]
    assert all(f'"{code}"' in reasons for code, reasons in zip(("es", "de", "zh"), found["reasons"], strict=False))


@pytest.mark.parametrize("kind", NOT_PROSE)
def test_what_is_not_prose_is_flagged(scorer, kind):
    assert flags(scorer, [NOT_PROSE[kind]])[0] & {"not-prose", "not-english"} == {"not-prose"}


def test_shuffled_words_are_not_prose(scorer):
    shuffled = [" ".join(np.random.default_rng(0).permutation(text.split())) for text in TEXTS]
    assert np.mean(["not-prose" in found for found in flags(scorer, shuffled)]) > 0.85
    assert not any(flags(scorer, TEXTS, PROMPTS))


def test_nonsense_in_rare_words_and_a_very_long_text_are_unusual(scorer):
    assert ["unusual" in found for found in flags(scorer, [NONSENSE, "\n\n".join(TEXTS)])] == [True, True]


@needs_data
def test_few_real_essays_are_flagged(scorer):
    essays = read_essays(DATA / "ellipse/train.csv.gz")[:500]
    assert np.mean(scorer.score(essays["text"])["flags"] != "") < 0.05


def test_an_essay_that_is_like_others_on_its_prompt_is_not_off_topic(scorer):
    own = [text for text, prompt in zip(TEXTS, PROMPTS, strict=True) if prompt == PROMPTS[0]]
    silent = own[0].replace("phone", "thing").replace("Phone", "Thing").replace("school", "place")
    title, foreign = "Phones", TEXTS[-1]
    assert all("off-topic" in found for found in flags(scorer, [silent, foreign], title))
    assert ["off-topic" in found for found in flags(scorer, [silent, foreign, *own], title)[:2]] == [False, True]
