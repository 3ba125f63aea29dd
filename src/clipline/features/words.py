"""From subtitles to tokens, and to GloVe vectors."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from clipline.errors import CliplineError
from clipline.features.hub import downloading, revision_of
from clipline.files.digests import digest
from clipline.files.writing import write_atomically
from clipline.runtime.exported import networks_folder

GLOVE_CHANNELS = 300
GLOVE_WORDS = 400_000
# The Stanford tokeniser, which GloVe's corpus went through, splits "don't" into "do" and "n't".
WORD = re.compile(r"\w+(?=n't)|n't|'\w+|\w+")


def hub_tokens(name: str, most_tokens: int, text: str) -> list[int]:
    return _tokeniser(name, most_tokens).encode(text).ids


@cache
def _tokeniser(name: str, most_tokens: int) -> Any:
    from tokenizers import Tokenizer

    copy = networks_folder() / f"{digest(name, 'tokeniser')}.json"  # spares later runs the hub's slow import
    try:
        tokeniser = Tokenizer.from_file(str(copy))
    except Exception:  # missing or damaged; the library raises nothing narrower
        with downloading(name):
            tokeniser = Tokenizer.from_pretrained(name, revision=revision_of(name))
        write_atomically(copy, tokeniser.to_str().encode())
    tokeniser.no_padding()
    tokeniser.enable_truncation(most_tokens)
    return tokeniser


class Glove:
    """The mean vector of a text's known words. Of the 1 GB file, only the lines of words that occur are parsed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offsets: dict[bytes, int] = {}
        self._mean = lru_cache(64)(self._mean_of)
        offset = 0
        line = b""
        with path.open("rb") as file:
            for line in file:
                self._offsets[line[: line.find(b" ")]] = offset
                offset += len(line)
        if len(self._offsets) < GLOVE_WORDS or len(line.split()) != 1 + GLOVE_CHANNELS:
            raise CliplineError(
                f"{path}: expected {GLOVE_WORDS:,} lines of a word and {GLOVE_CHANNELS} numbers, "
                f"found {len(self._offsets):,} and a last one of {len(line.split()[1:])}"
            )

    def __call__(self, texts: np.ndarray) -> np.ndarray:
        return np.stack([self._mean(str(text)) for text in texts])

    def _mean_of(self, text: str) -> np.ndarray:
        words = (word.encode() for word in WORD.findall(text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")))
        vectors = []
        with self.path.open("rb") as file:
            for word in filter(self._offsets.__contains__, words):
                file.seek(self._offsets[word])
                vectors.append(np.array(file.readline().split()[1:], np.float32))
        return np.mean(vectors, axis=0) if vectors else np.zeros(GLOVE_CHANNELS, np.float32)
