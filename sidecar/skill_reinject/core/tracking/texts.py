"""The texts that entries refer to by digest. A branch stores each once."""

from collections.abc import Iterable

from ...stored import Text
from ..file_text import FileText


class Texts:
    def __init__(self) -> None:
        self._known: dict[str, FileText] = {}
        self._stored: set[str] = set()

    def get(self, digest: str) -> FileText | None:
        return self._known.get(digest)

    def keep(self, text: FileText) -> str:
        """Returns its digest. The text is stored as soon as an entry refers to it."""
        self._known[text.digest] = text
        return text.digest

    def take_in(self, entry: Text, is_stored: bool) -> None:
        """Keeps a stored text, unless it fails to match its digest. Its file is then read again."""
        text = FileText(entry.text, "file")
        if text.digest != entry.digest:
            return
        self.keep(text)
        if is_stored:
            self._stored.add(entry.digest)

    @property
    def has_unstored(self) -> bool:
        return len(self._known) > len(self._stored)

    def to_store(self, needed: Iterable[str]) -> list[Text]:
        """Returns entries for those that the branch lacks. Any other unstored text is let go."""
        new = sorted((self._known.keys() - self._stored).intersection(needed))
        self._stored.update(new)
        self._known = {digest: self._known[digest] for digest in self._stored}
        return [Text(digest=digest, text=self._known[digest].body) for digest in new]
