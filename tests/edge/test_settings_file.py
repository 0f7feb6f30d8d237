import json
import os
from concurrent.futures import ProcessPoolExecutor

import pytest

from skill_reinject.edge import settings_file
from skill_reinject.settings import SettingsError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my settings" / "settings.json"


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return str(path)


def test_a_first_save_makes_the_file(path):
    settings_file.save(str(path), "enabled", True)
    assert json.loads(path.read_text()) == {"skillReinject": {"enabled": True}}
    assert os.listdir(path.parent) == ["settings.json"]


def test_everything_else_is_kept_in_a_file_saved_on_windows(path):
    text = '\ufeff{\r\n"name": "Zoë 日本 \\ud800",\r\n"skillReinject": {"future": [1.5]}\r\n}'
    write(path, text.encode())
    path.chmod(0o640)
    settings_file.save(str(path), "enabled", True)
    expected = {"name": "Zoë 日本 \ud800", "skillReinject": {"future": [1.5], "enabled": True}}
    assert settings_file.read(str(path)) == expected
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1, // note\n}', "is not valid JSON"),
        ('{"a": 1}'.encode("utf-16"), "Pi needs UTF-8"),
        (b'{"a": "caf\xe9"}', "Pi needs UTF-8"),
        (b'{"a": NaN}', "NaN is no JSON value"),
        (b"[" * 100_000, "is not valid JSON"),
        (b"[]", "must hold a JSON object"),
        (b'{"skillReinject": true}', "must be an object"),
    ],
    ids=range(7),
)
def test_what_cannot_be_kept_whole_is_never_overwritten(path, content, cause):
    with pytest.raises(SettingsError, match=cause):
        settings_file.save(write(path, content), "enabled", True)
    assert path.read_bytes() == content
    assert os.listdir(path.parent) == ["settings.json"]


def test_a_whole_number_may_be_written_with_a_point(path):
    content = settings_file.read(write(path, b'{"a": 12000.0, "b": 1.2e4, "c": 0.5}'))
    assert repr(content) == "{'a': 12000, 'b': 12000, 'c': 0.5}"


def test_a_read_only_file(path):
    write(path, b"{}")
    path.chmod(0o444)
    with pytest.raises(SettingsError, match=r"read-only.*by hand"):
        settings_file.save(str(path), "enabled", True)
    assert path.read_bytes() == b"{}"


def test_a_held_lock_is_respected_and_a_stale_one_is_taken(path):
    lock = write(path, b"{}") + ".lock"
    os.mkdir(lock)
    with pytest.raises(SettingsError, match="is locked"):
        settings_file.save(str(path), "enabled", True)
    os.utime(lock, (0, 0))
    settings_file.save(str(path), "enabled", True)
    assert os.listdir(path.parent) == ["settings.json"]


def save_many(path, prefix):
    for number in range(100):
        settings_file.save(path, f"{prefix}{number}", number)


def test_two_writers_lose_nothing(path):
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(save_many, [str(path)] * 2, "ab"))
    assert len(json.loads(path.read_text())["skillReinject"]) == 200
