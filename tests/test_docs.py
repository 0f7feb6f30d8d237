"""The documents and the generated files agree with the code."""

import json
import re
from itertools import groupby
from typing import get_args

import pytest

from harness.generate import generated
from harness.toolchain import ROOT
from skill_reinject import __version__, protocol, stored
from skill_reinject.core.restoring.rules import RULES
from skill_reinject.core.ui.commands import SUBCOMMANDS
from skill_reinject.settings import Settings

MODELS = {m.__name__: m for m in (protocol.Call, protocol.Reply, *stored.KINDS.values())}
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```json ?(\w*)\n(.*?)```", REFERENCE, re.DOTALL)


def cut_down(whole, example):
    """Without the keys that the example leaves to their defaults."""
    if isinstance(whole, dict):
        return {key: cut_down(whole[key], example[key]) for key in whole if key in example}
    if isinstance(whole, list):
        return [cut_down(*pair) for pair in zip(whole, example, strict=True)]
    return whole


@pytest.mark.parametrize(("model", "text"), EXAMPLES, ids=[model for model, _ in EXAMPLES])
def test_an_example_in_the_reference_is_valid_and_has_no_stray_field(model, text):
    example = json.loads(text)
    assert (
        cut_down(MODELS[model].model_validate_json(text).model_dump(mode="json"), example)
        == example
    )


def test_the_reference_shows_every_entry_event_and_effect():
    assert {model for model, _ in EXAMPLES} == set(MODELS)
    events, effects = (get_args(get_args(union)[0]) for union in (protocol.Event, protocol.Effect))
    for kind in events + effects:
        for name in get_args(kind.model_fields["type"].annotation):
            assert f"`{name}`" in REFERENCE


def test_the_specs_table_has_the_rules_in_their_order():
    table = (ROOT / "SPEC.md").read_text(encoding="utf-8").partition("| If the item |")[2]
    rows = [row.split(" | ") for row in table.partition("\n\n")[0].splitlines()[2:]]
    written = [reason for row in rows for reason in re.findall(r"`(.*?)`", row[-1])]
    assert written == [reason for reason, _ in groupby(rule.reason for rule in RULES)]


def test_troubleshooting_has_every_state_that_list_shows_and_no_other():
    page = (ROOT / "docs" / "troubleshooting.md").read_text(encoding="utf-8")
    rows = page.partition("| `list` says |")[2].partition("\n\n")[0].splitlines()[2:]
    written = {state for row in rows for state in re.findall(r"`(.*?)`", row.split(" | ")[0])}
    assert written == {f"{rule.state} ({rule.why})" if rule.why else rule.state for rule in RULES}


def test_every_command_and_setting_is_in_the_manual():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [word for word in SUBCOMMANDS if f"`{word}" not in readme] == []
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    defaults = Settings().model_dump(mode="json").items()
    assert [
        key for key, value in defaults if f"| `{key}` | `{json.dumps(value)}` |" not in page
    ] == []


def test_the_code_cites_only_sections_that_the_specification_has():
    titles = re.findall(r"^#+ (.*)", (ROOT / "SPEC.md").read_text(encoding="utf-8"), re.MULTILINE)
    files = [*ROOT.glob("sidecar/**/*.py"), *ROOT.glob("extension_shim/**/*.ts")]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    assert set(re.findall(r'SPEC\.md, "(.*?)"', source)) - set(titles) == set()


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
        for path, anchor in links:
            text = (page.parent / (path or page.name)).read_text(encoding="utf-8")
            titles = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
            assert not anchor or anchor in anchors, f"{page.name}: {path}#{anchor}"


@pytest.mark.parametrize("path", generated(), ids=lambda path: path.name)
def test_a_generated_file_is_current(path):
    assert path.read_text(encoding="utf-8") == generated()[path], "run scripts/generate"


def test_there_is_one_version_and_the_changelog_has_it():
    assert json.loads((ROOT / "package.json").read_text())["version"] == __version__
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
