import pytest

from skill_reinject.settings import Configuration, SettingsFile


def configured(ours_global, ours_project=None, overrides=None):
    files = [
        SettingsFile("global", "global.json", {"skillReinject": ours_global}),
        SettingsFile("project", "project.json", {"skillReinject": ours_project or {}}),
    ]
    return Configuration(files, overrides or {})


def test_the_session_beats_the_project_which_beats_the_global_file():
    found = configured(
        {"enabled": True, "debug": True, "maxTokens": 1},
        {"enabled": True, "debug": False, "maxTokens": "many"},
        {"enabled": False},
    )
    values = found.settings.model_dump(mode="json")
    assert [
        (values[key], found.layers[key]) for key in ("enabled", "debug", "maxTokens", "guard")
    ] == [
        (False, "session"),
        (False, "project"),
        (1, "global"),
        (True, "default"),
    ]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"debug": "true"}, 'debug is "true", which is ignored. Allowed: true or false.'),
        ({"maxTokens": -1}, "maxTokens is -1, which is ignored. Allowed: a whole number"),
        ({"pinned": "alpha"}, "Allowed: a list of names"),
        ({"integration": None}, 'Allowed: "auto", "defer", "immediate", "off".'),
        ({"max_tokens": 5}, "max_tokens is not a setting. Did you mean maxTokens?"),
    ],
)
def test_a_bad_key_is_named_and_the_others_apply(bad, message):
    found = configured({"enabled": True, **bad})
    (problem,) = found.problems
    assert problem.startswith("global.json: skillReinject.")
    assert message in problem
    assert found.settings == configured({"enabled": True}).settings


def test_a_section_that_is_no_object():
    assert 'must be like {"enabled": true}' in configured(True).problems[0]
