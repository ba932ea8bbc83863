"""The grammar head's training sentences, with the language model's states. Those are kept, since they take long."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from hashlib import sha256
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.proofreading.corpora import correct_passages, eracond, jfleg
from benchmarks.proofreading.planting import NAMED_EDITS, Labelled, planted, run_on
from nea_disco.features.language_model.cache import network_of, roberta_base
from nea_disco.io.output.files import whole_file
from nea_disco.progress import progress
from nea_disco.proofreading.edits import KEEP, REWORD, Action, Edit, edited
from nea_disco.proofreading.finder import respelt, sure_corrections
from nea_disco.proofreading.states import word_states

_RUN_ON_RATE = 0.12
_LONGEST_RUN_ON = 50
_FEWEST_WORDS = 5
_SENTENCES_A_FILE = 2000


def planted_sentences(corpora: Path) -> list[Labelled]:
    rng = Random(0)
    sentences = [sentence for passage in correct_passages(corpora) for sentence in _planted_passage(passage, rng)]
    rng.shuffle(sentences)
    return sentences


def _planted_passage(passage: Sequence[list[str]], rng: Random) -> Iterator[Labelled]:
    waiting = [planted(words, rng) for words in reversed(passage) if words]
    while waiting:
        sentence = waiting.pop()
        can_run_on = waiting and sentence[-1][0] == "." and len(sentence) + len(waiting[-1]) <= _LONGEST_RUN_ON
        yield run_on(sentence, waiting.pop(), rng) if can_run_on and rng.random() < _RUN_ON_RATE else sentence


def states_of(sentences: Sequence[Sequence[str]], folder: Path) -> np.ndarray:
    """A row a word, with a row of zeros after each sentence."""
    network = network_of(roberta_base())
    gap = np.zeros((1, network.embeddings.shape[1]))
    parts = []
    for start in progress(range(0, len(sentences), _SENTENCES_A_FILE), "Language model"):
        some = sentences[start : start + _SENTENCES_A_FILE]
        path = folder / f"{sha256(repr(some).encode()).hexdigest()}.npy"
        if not path.exists():
            states = {words: word_states(network, words) for words in set(map(tuple, some))}
            rows = [part for words in some for part in (states[tuple(words)], gap)]
            with whole_file(path) as stream:
                np.save(stream, np.vstack(rows, dtype=np.float16))
        parts.append(np.load(path, mmap_mode="r"))
    return np.vstack(parts)


def real_sentences(corpora: Path) -> list[Labelled]:
    """JFLEG's development sentences, once for each correction, and ErAConD's, as the rules leave them."""
    sentences = []
    for words, corrections in [*jfleg(corpora, "dev"), *eracond(corpora)]:
        mended = respelt(words, sure_corrections(words, [], Counter()))
        if len(mended) >= _FEWEST_WORDS:
            sentences += [labelled(mended, correction) for correction in corrections]
    return sentences


def labelled(words: Sequence[str], correction: Sequence[str]) -> Labelled:
    """Each word with the edit that people made to it. Capitals and punctuation count only if a sentence is split."""
    old, new = ([word.lower() for word in some] for some in (words, correction))
    edits = [KEEP] * len(old)
    for operation, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if operation != "equal" and start < len(old):
            found = _edits(old[start:end], new[new_start:new_end], is_last=end == len(old))
            edits[start : start + len(found)] = found
    return list(zip(words, edits, strict=True))


def _edits(old: Sequence[str], new: Sequence[str], is_last: bool) -> list[Edit]:
    """One for each old word, or one for the next word if there is none."""
    if old in ([], [","]) and new in (["."], [";"]) and not is_last:
        return [Edit(Action.SPLIT)]
    added = [word for word in new if word[0].isalnum()]
    if not old:
        insertion = Edit(Action.INSERT, " ".join(added))
        return [KEEP if not added else insertion if insertion in NAMED_EDITS else REWORD]
    if len(old) == len(added):
        return [_change(word, meant) if word[0].isalnum() else KEEP for word, meant in zip(old, added, strict=True)]
    edit = Edit(Action.DELETE) if len(old) == 1 and not added else REWORD
    return [edit if word[0].isalnum() else KEEP for word in old]


def _change(word: str, meant: str) -> Edit:
    changes = (edit for edit in reversed(NAMED_EDITS) if edit.action in (Action.REPLACE, Action.INFLECT))
    return KEEP if word == meant else next((edit for edit in changes if edited(word, edit) == meant), REWORD)
