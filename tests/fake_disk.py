"""The services that the core asks about, in memory."""

from skill_reinject.core import paths
from skill_reinject.core.file_text import FileText
from skill_reinject.core.services import EMPTY, FolderEntry, Services, Unreadable
from skill_reinject.settings import SettingsError, SettingsFile

RESERVE = 1_000


class Clock:
    def __init__(self):
        self.now = 1_800_000_000_000

    def __call__(self):
        self.now += 1_000
        return self.now


class FakeDisk:
    def __init__(self, clock):
        self.files, self.changed, self.clock = {}, {}, clock
        self.links, self.ours, self.compaction = {}, {}, {"reserveTokens": RESERVE}
        self.is_read_only = False
        self.hints, self.skipped, self.asked = {"welcome"}, [], 0

    @property
    def services(self):
        return Services(self, self, self, None, self.claim_hint)

    def save(self, path, text):
        self.files[path], self.changed[path] = text, self.clock()

    def move(self, folder, target):
        for known in (self.files, self.changed):
            for path in [path for path in known if path.startswith(f"{folder}/")]:
                known[target + path.removeprefix(folder)] = known.pop(path)

    def read(self, path, kind):
        path = self.identity(path)
        if path not in self.files:
            return Unreadable("is missing", missing=True)
        file = FileText(self.files[path], kind, self.changed[path])
        return file if file.body else EMPTY

    def identity(self, path):
        self.asked += 1
        if paths.is_windows(path):
            return next(
                (known for known in self.files if known.lower() == path.lower()), path.lower()
            )
        return self.links.get(path, path)

    def is_link(self, path):
        return path in self.links

    def real_path(self, path):
        return self.links.get(path, path)

    def exists(self, path):
        return self.identity(path) in self.files or bool(self.entries_in(path))

    def entries_in(self, folder):
        entries = set()
        for path in [*self.files, *self.links]:
            if inside := paths.relative(path, folder):
                name, *below = paths.parts(inside)
                entries.add(FolderEntry(name, bool(below), not below and path in self.links))
        return sorted(entries)

    def settings_files(self, host):
        content = {"skillReinject": dict(self.ours), "compaction": dict(self.compaction)}
        return [SettingsFile("global", "/agent/settings.json", content)]

    def save_setting(self, host, key, value):
        if self.is_read_only:
            raise SettingsError(f"{host.agent_dir} is read-only.")
        self.ours[key] = value

    def still_working(self):
        pass

    def log_skipped(self, error):
        self.skipped.append(error)

    def claim_hint(self, host, name):
        first = name not in self.hints
        self.hints.add(name)
        return first
