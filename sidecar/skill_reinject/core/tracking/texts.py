"""The texts that entries refer to by digest. A branch stores each once."""

from collections.abc import Iterable

from ...stored import Text
from ..skill_format import SkillFile


class Texts:
    def __init__(self) -> None:
        self._known: dict[str, SkillFile] = {}
        self._stored: set[str] = set()

    def get(self, digest: str) -> SkillFile | None:
        return self._known.get(digest)

    def keep(self, text: SkillFile) -> str:
        """Returns its digest. The text is stored as soon as a fact refers to it."""
        self._known[text.fingerprint.digest] = text
        return text.fingerprint.digest

    def take_in(self, entry: Text, is_stored: bool) -> bool:
        """False for a text that does not match its digest. That one is as good as absent."""
        text = SkillFile(entry.text, plain=True)
        if text.fingerprint.digest != entry.digest:
            return False
        self.keep(text)
        if is_stored:
            self._stored.add(entry.digest)
        return True

    @property
    def has_unstored(self) -> bool:
        return len(self._known) > len(self._stored)

    def to_store(self, needed: Iterable[str]) -> list[Text]:
        """The entries for those that the branch lacks. Any other unstored text is let go."""
        new = sorted((self._known.keys() - self._stored).intersection(needed))
        self._stored.update(new)
        self._known = {digest: self._known[digest] for digest in self._stored}
        return [Text(digest=digest, text=self._known[digest].body) for digest in new]
