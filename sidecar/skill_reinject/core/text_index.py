"""Find which of many texts another may hold, at a cost that does not grow with their number."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
# So that building the index stays cheap for long texts.
SAMPLE_LENGTH = 4_000


class TextIndex(Generic[K]):
    """Files each text under its rarest word. Whatever holds the text holds that word."""

    def __init__(self, texts: Mapping[K, str]) -> None:
        # The first and the last word may run into what surrounds the text.
        words = {key: set(text[:SAMPLE_LENGTH].split()[1:-1]) for key, text in texts.items()}
        counts = Counter(word for inner in words.values() for word in inner)
        self._by_word: dict[str, list[K]] = defaultdict(list)
        self._too_short = [key for key, inner in words.items() if not inner]
        for key, inner in words.items():
            if inner:
                rarest = min(inner, key=lambda word: (counts[word], -len(word), word))
                self._by_word[rarest].append(key)

    def candidates(self, text: str) -> list[K]:
        hits = sorted(self._by_word.keys() & text.split()) if self._by_word else []
        return self._too_short + [key for word in hits for key in self._by_word[word]]
