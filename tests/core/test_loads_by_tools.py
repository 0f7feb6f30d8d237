"""Tool results that are harder to judge: nested calls, links, parts, and files that changed."""

import json

import pytest

from fake_pi import FakePi, held

RULES = "\n".join(f"Rule {number}: see to it with care." for number in range(40))


@pytest.fixture
def pi():
    pi = FakePi()
    pi.prompt()
    return pi


def after_compaction(pi):
    pi.say("Done.")
    pi.compact()
    return pi.prompt()


def nested_read(path):
    return {"name": "read", "arguments": {"path": path}, "status": "ok"}


def part(pi, path, start, end):
    return "\n".join(pi.disk.files[path].split("\n")[start:end])


@pytest.mark.parametrize(
    ("show", "copies"),
    [(str, 1), (json.dumps, 1), (lambda text: str(len(text)), 0), (lambda text: text[:150], 0)],
    ids=["whole", "inside JSON", "only counted", "a glance"],
)
def test_a_nested_read_is_judged_by_what_the_model_was_shown(pi, show, copies):
    path = pi.write("alpha", RULES)
    pi.tool("script", show(pi.disk.files[path]), nested=[nested_read(path)])
    assert held(after_compaction(pi), "alpha") == copies


def test_a_link_of_any_name_and_a_path_from_the_home_folder(pi):
    path = pi.write("alpha")
    pi.disk.links["/home/shortcut"] = path
    pi.tool("read", pi.disk.files[path], path="~/shortcut")
    assert held(after_compaction(pi), "alpha") == 1


@pytest.mark.parametrize("tool", ["read", "bash"])
def test_what_was_registered_when_it_was_read_stays_trusted(pi, tool):
    path = pi.write("alpha")
    pi.tool(tool, pi.disk.files[path], path=path)
    assert pi.last("read")["data"]["loads"][0]["registered"]


@pytest.mark.parametrize(
    ("head", "is_there", "name"),
    [("name: own\n", True, "own"), ("name: own\n", False, "own"), ("name: A B\n", True, "folder")],
)
def test_an_uninstalled_file_goes_by_its_own_name_only_if_pi_would_take_it(
    pi, head, is_there, name
):
    text, path = f"---\n{head}description: D.\n---\nBody.", "/project/folder/SKILL.md"
    if is_there:
        pi.disk.save(path, text)
    pi.tool("read", text, path=path)
    assert f"tracked: 1 ({name})" in pi.command("")


def test_a_read_of_a_tracked_skill_that_pi_does_not_register_is_a_new_use(pi):
    path = "/notes/way.md"
    pi.disk.save(path, "---\ndescription: D.\n---\nEnd of way.")
    pi.prompt(pi.block("way", path))
    pi.write("alpha")
    pi.load("alpha")
    pi.tool("read", pi.disk.files[path], path=path)
    assert "tracked: 2 (way, alpha)" in pi.command("")


def test_a_pinned_file_is_restored_as_it_is_now_though_an_old_text_was_kept(pi):
    pi.disk.save("/project/plan.md", "The first version.")
    pi.command("pin plan.md")
    pi.prompt()
    pi.tool("read", "The first version.", path="plan.md")
    pi.disk.save("/project/plan.md", "End of plan.")
    pi.compact(keep=2)
    assert held(pi.prompt(), "plan") == 1


def test_a_part_stands_for_a_skill_until_the_next_compaction(pi):
    path = pi.write("alpha", RULES)
    request = pi.tool("read", part(pi, path, 0, 30), path=path, limit=30)
    assert held(request, "alpha") == 0
    assert "in context" in pi.command("list")
    assert held(after_compaction(pi), "alpha") == 1


@pytest.mark.parametrize(
    ("start", "offset", "end", "is_whole"),
    [
        ("", 1, "", True),
        ("", 0, "", True),
        ("\ufeff", None, "", True),
        ("", 2, "", False),
        ("", None, "\n\n[Showing lines 1-44 of 900. Use offset=45 to continue.]", False),
    ],
)
def test_only_a_read_from_top_to_bottom_is_taken_for_an_older_version(
    pi, start, offset, end, is_whole
):
    path = pi.write("alpha", RULES)
    old = pi.disk.files[path]
    pi.write("alpha", RULES + "\nA new rule.")
    pi.tool("read", start + old + end, path=path, offset=offset)
    (load,) = pi.last("read")["data"]["loads"]
    assert (load["form"] == "whole") == is_whole


def test_a_skill_whose_file_has_gone_does_not_hide_another_in_the_same_command(pi):
    del pi.disk.files[pi.write("absent")]
    pi.tool("bash", pi.disk.files[pi.write("beta")], command="cat absent/* beta/*")
    assert held(after_compaction(pi), "beta") == 1


def test_a_skill_that_is_new_to_the_index_is_found_by_its_name_line(pi):
    path = pi.write("alpha", "An early draft.")
    pi.prompt()
    pi.write("alpha", RULES)
    text = pi.disk.files[path].replace("# alpha", "# Title").replace("End of alpha.", "End of it.")
    pi.disk.save(path, text)
    pi.tool("bash", text, command="cat */*")
    assert held(after_compaction(pi), "it") == 1


def test_the_users_shell_command_names_the_skill_whose_end_it_shows(pi):
    path = pi.write("alpha", RULES)
    shell = {"role": "bashExecution", "command": f"tail {path}", "output": part(pi, path, 20, 50)}
    pi.add("message", message=shell)
    assert held(after_compaction(pi), "alpha") == 1


@pytest.mark.parametrize("command", ["clear", "forget alpha"])
def test_reads_are_judged_after_a_command_has_forgotten_the_skill(pi, command):
    path = pi.write("alpha", RULES)
    pi.load("alpha")
    pi.command(command)
    pi.tool("read", part(pi, path, 0, 30), path=path, limit=30)
    assert held(after_compaction(pi), "alpha") == 1


def test_the_outer_call_is_judged_beside_its_nested_ones(pi):
    unshown = nested_read(pi.write("beta", RULES))
    pi.tool("script", pi.disk.files[pi.write("alpha")], nested=[unshown])
    request = after_compaction(pi)
    assert (held(request, "alpha"), held(request, "beta")) == (1, 0)


def test_a_skill_that_an_extension_appends_to_the_read_of_another_file_is_a_load(pi):
    body = pi.body(pi.write("alpha", RULES))
    pi.disk.save("/project/app.py", "print(1)")
    pi.tool("read", f"print(1)\n\nThis skill applies:\n{body}", path="app.py")
    assert pi.block("alpha") in after_compaction(pi)[0]


@pytest.mark.parametrize(
    ("prompt", "is_the_users"),
    [("Keep to /skill:alpha, please.", True), ("Keep to /skill:alpha-two.", False)],
)
def test_a_command_anywhere_in_the_prompt_makes_the_models_read_the_users(pi, prompt, is_the_users):
    path = pi.write("alpha", head="disable-model-invocation: true\n")
    pi.begin(prompt)
    pi.read(path)
    assert held(after_compaction(pi), "alpha") == is_the_users


def test_a_glob_is_expanded_in_its_last_part_only(pi):
    pi.disk.ours["pinned"] = ["**/*.md"]
    asked, entries_in = [], pi.disk.entries_in
    pi.disk.entries_in = lambda folder: asked.append(folder) or entries_in(folder)
    pi.disk.save("/project/a/b/c.md", "Text.")
    pi.tool("bash", "Text.", command="grep x '/project/*/*/*.md'")
    assert not [folder for folder in asked if folder.startswith("/project/a")]
