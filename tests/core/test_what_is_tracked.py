"""Facts are stored and conclusions are not, so nothing sticks that should pass."""

import json

import pytest

from fake_pi import FakePi, held


@pytest.fixture
def pi():
    pi = FakePi()
    pi.write("alpha")
    pi.load("alpha")
    return pi


@pytest.mark.parametrize("look", [lambda pi: pi.command("list"), FakePi.prompt])
def test_an_empty_file_is_never_a_version_of_the_text(pi, look):
    path = pi.registered["alpha"]
    text = pi.disk.files[path]
    pi.compact()
    pi.disk.save(path, "")
    look(pi)
    assert "SKILL.md is empty" in pi.command("list")
    pi.disk.save(path, text)
    assert held(pi.prompt(), "alpha") == 1


def test_unpin_cancels_the_pin_and_only_then_overrides_the_settings(pi):
    pi.disk.ours["pinned"] = ["alpha"]
    pi.command("pin alpha")
    assert "Unpin again to override" in pi.command("unpin alpha")
    assert "pinned" in pi.command("list")
    pi.command("unpin alpha")
    assert "pinned" not in pi.command("list")


def test_an_uninstalled_file_is_trusted_only_while_it_is_pinned_even_after_a_handoff(pi):
    pi.read(pi.write("stranger", folder="/project", register=False))
    pi.command("pin stranger")
    pi.hand_over()
    assert held(pi.prompt(), "stranger") == 1
    pi.command("unpin stranger")
    assert held(pi.prompt(), "stranger") == 0
    pi.compact()
    assert held(pi.prompt(), "stranger") == 0


def test_a_forgotten_skill_stays_forgotten_when_it_moves(pi):
    pi.command("forget alpha")
    pi.disk.move("/skills", "/moved")
    pi.registered["alpha"] = "/moved/alpha/SKILL.md"
    pi.restart()
    pi.compact()
    assert held(pi.prompt(), "alpha") == 0


def test_a_pin_follows_its_skill_to_a_new_version_in_another_folder(pi):
    pi.command("pin alpha")
    pi.write("alpha", "Version 2.", folder="/2.0")
    pi.load("alpha")
    assert "pinned skill       8  in context" in pi.command("list")
    assert pi.footer == "skills on·1"


def test_forget_stores_a_replacement_with_neither_the_text_nor_the_name(pi):
    pi.write("beta")
    pi.load("beta")
    pi.compact(phase="running")
    pi.request()
    pi.command("forget beta")
    first, replacement = (entry["data"] for entry in pi.stored("restore"))
    assert replacement["number"] == first["number"]
    assert "beta" not in json.dumps(replacement)
    assert "beta" not in pi.request()[0]
    assert held(pi.request(), "alpha") == 1


def test_each_text_is_stored_once_on_a_branch(pi):
    for rules in ("One.", "One.", "Two.", "One."):
        pi.write("alpha", rules)
        pi.compact()
        pi.restart()
        assert rules in pi.prompt()[0]
    assert len(pi.stored("text")) == 2


def test_a_text_that_is_damaged_is_restored_again_from_its_file(pi):
    pi.compact()
    pi.prompt()
    pi.last("text")["data"]["text"] = "# alpha\nEnd of alpha."
    pi.restart()
    request = "".join(pi.prompt())
    assert pi.block("alpha") in request
    assert held([request], "alpha") == 1


def test_a_clock_that_steps_back_moves_no_restore(pi):
    pi.write("beta")
    pi.command("pin beta")
    pi.clock.now -= 3_600_500
    first = pi.prompt()
    assert pi.prompt()[: len(first)] == first
    assert held(first[-1:], "beta") == 1


def test_the_new_text_of_an_edited_skill_is_found_when_it_is_pasted():
    pi = FakePi()
    path = pi.write("alpha", "An early draft of the rules.")
    pi.prompt("Something else entirely.")
    body = "Keep every function short, and say why in a comment.\nEnd of it."
    pi.disk.save(path, f"---\ndescription: D.\n---\n{body}")
    pi.prompt(body)
    pi.compact()
    assert held(pi.prompt(), "it") == 1


@pytest.mark.parametrize(
    ("typed", "files", "meant"),
    [
        ("@types/notes.md", ["@types/notes.md", "types/notes.md"], 0),
        ("@types/notes.md", ["types/notes.md"], 0),
        ("a\u3000b.md", ["a b.md", "a\u3000b.md"], 1),
        ("a\u3000b.md", ["a b.md"], 0),
    ],
)
def test_a_path_means_the_file_that_it_spells_if_there_is_one(typed, files, meant):
    pi = FakePi()
    for number, name in enumerate(files):
        pi.disk.save(f"/project/{name}", f"End of {number}.")
    pi.command(f"pin {typed}")
    request = pi.prompt()
    assert [number for number in range(2) if held(request, number)] == [meant]


def test_the_lead_in_fits_the_case(pi):
    pi.write("beta")
    pi.command("pin beta")
    pi.prompt()
    (fresh,) = pi.added
    assert "\nSkills pinned by the user: beta.\n" in fresh
    assert not [word for word in ("restored", "shortened", "approval") if word in fresh]
    pi.compact()
    pi.prompt()
    (lost,) = pi.added
    assert "load it again when you need it" in lost
    assert "only what it was given for" in lost


def test_a_fork_names_the_pins_that_it_leaves_behind(pi):
    before = len(pi.branch)
    pi.command("pin alpha")
    (left,) = [effect for effect in pi.emit({"type": "leaving"}) if effect.type == "hand_over"]
    pi.go_back_to(before)
    pi.emit({"type": "forked", "pins": left.pins})
    assert (
        pi.notices[-1] == "skill-reinject: /fork left behind the pin on alpha. Pin again if needed."
    )


def test_a_change_of_model_between_runs_lets_nothing_change_the_start_in_mid_run(pi):
    pi.disk.ours["maxTokens"] = 1
    pi.compact()
    pi.prompt()
    pi.add("model_change", provider="fake", modelId="model")
    first = pi.begin("Work.")
    pi.disk.ours["maxTokens"] = 9_000
    assert pi.tool("bash", "", command="true")[: len(first)] == first
