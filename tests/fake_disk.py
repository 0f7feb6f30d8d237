"""The services that the core asks about, in memory."""

from skill_reinject.core.paths import is_windows
from skill_reinject.core.patterns import matches_path
from skill_reinject.core.services import EMPTY, Services, Unreadable
from skill_reinject.core.skill_format import SkillFile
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

    def skill_file(self, path, plain=False):
        path = self.identity(path)
        if path not in self.files:
            return Unreadable("is missing", missing=True)
        file = SkillFile(self.files[path], self.changed[path], plain)
        return file if file.body else EMPTY

    def text_file(self, path):
        return self.skill_file(path, plain=True)

    def identity(self, path):
        self.asked += 1
        if is_windows(path):
            return next(
                (known for known in self.files if known.lower() == path.lower()), path.lower()
            )
        return self.links.get(path, path)

    def is_link(self, path):
        return path in self.links

    def real_path(self, path):
        return self.links.get(path, path)

    def exists(self, path):
        return self.identity(path) in self.files

    def matching(self, pattern):
        return sorted(path for path in self.files if matches_path(path, pattern))

    def opening(self, path):
        return self.files.get(path, "")[:80]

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
