"""Paths as Pi's tools read them, on every platform."""

import pytest

from skill_reinject.core.paths import absolute, is_absolute, short_name

POSIX, WINDOWS = ("/work", "/home/u"), (r"C:\work", r"C:\Users\u")


@pytest.mark.parametrize(
    ("typed", "places", "path"),
    [
        ("~/a.md", POSIX, "/home/u/a.md"),
        (r"~\a.md", POSIX, r"/work/~\a.md"),
        (r"~\a.md", WINDOWS, r"C:\Users\u\a.md"),
        ("file://localhost/a%20b.md", POSIX, "/a b.md"),
        ("/mnt/d/a.md", WINDOWS, r"D:\a.md"),
        ("@docs/a.md", POSIX, "/work/@docs/a.md"),
    ],
)
def test_absolute(typed, places, path):
    assert absolute(typed, *places) == path
    assert is_absolute(path)
    assert not is_absolute("a.md")


@pytest.mark.parametrize(
    ("location", "word"),
    [
        ("/skills/deploy/SKILL.md", "deploy"),
        ("/skills/deploy.md", "deploy"),
        ("/skills/deploy/skill.md", "skill"),
        (r"C:\skills\deploy\skill.md", "deploy"),
        (r"/skills/a\b.md", r"a\b"),
    ],
)
def test_the_word_that_a_command_must_contain(location, word):
    assert short_name(location) == word
