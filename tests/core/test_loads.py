"""Reads of every size, and the ways in which other extensions load a skill."""

import pytest

from fake_pi import FakePi, held


def numbered(count):
    return "\n".join(f"Rule {number} of this skill says a thing." for number in range(count))


def read_lines(pi, path, first, count, mark=""):
    lines = pi.disk.files[path].split("\n")[first : first + count]
    output = "\n".join(mark.format(number) + line for number, line in enumerate(lines, first))
    return pi.tool("read", f"{output}\n\n[Use offset=9 to continue.]", path=path, offset=first + 1)


def after_compaction(pi, **how):
    pi.compact(**how)
    pi.restart()
    return pi.prompt()


@pytest.mark.parametrize(
    ("length", "reads", "is_a_use"),
    [
        (100, [(0, 12)], False),
        (100, [(10, 23)], False),
        (100, [(10, 27)], True),
        (100, [(10, 14), (10, 14)], False),
        (100, [(10, 14), (50, 14)], False),
        (1_000, [(10, 59)], False),
        (1_000, [(10, 60)], True),
        (1_000, [(10, 30), (500, 30)], False),
    ],
)
@pytest.mark.parametrize("mark", ["", "{}#AB:"])
def test_a_glance_is_under_a_quarter_and_under_sixty_lines(length, reads, is_a_use, mark):
    pi = FakePi()
    path = pi.write("alpha", numbered(length))
    for first, count in reads:
        read_lines(pi, path, first, count, mark)
        pi.restart()
    assert held(after_compaction(pi), "alpha") == is_a_use


def test_the_head_of_every_skill_is_no_use():
    pi = FakePi()
    paths = [pi.write(f"skill-{number}", numbered(100)) for number in range(5)]
    heads = (f"==> {p} <==\n" + "\n".join(pi.disk.files[p].split("\n")[:8]) for p in paths)
    pi.tool("bash", "\n".join(heads), command="head -n 8 /skills/*/SKILL.md")
    assert pi.footer == "skills on·0"


@pytest.mark.parametrize(("shown", "tracked"), [(400, 0), (2_000, 1)])
def test_a_cut_inside_one_long_line_counts_by_its_share(shown, tracked):
    pi = FakePi()
    path = pi.write("alpha", numbered(100).replace("\n", " "))
    pi.tool("bash", pi.disk.files[path][:shown], command=f"head -c {shown} {path}")
    assert pi.footer == f"skills on·{tracked}"


@pytest.mark.parametrize("mark", ["{}#QX:", "{:6}\t", "{}:a9|", "{}→"])
def test_a_whole_read_with_anchors_is_a_whole_copy(mark):
    pi = FakePi()
    read_lines(pi, pi.write("alpha", "One.\n\n  Two."), 0, 99, mark)
    assert held(after_compaction(pi, keep=2), "alpha") == 1
    assert held(after_compaction(pi), "alpha") == 1


@pytest.mark.parametrize(
    "wrapper",
    [
        "{alpha}\n\n{beta}",
        '<skill name="alpha">\n{alpha}\n</skill>\n<skill name="beta">\n{beta}\n</skill>',
        '<skill name="alpha, beta" location="/skills/alpha/SKILL.md">\n{alpha}\n{beta}\n</skill>',
        '<skill name="both">\n{alpha}\n{beta}\n</skill>',
        '<skill name="alpha" location="/skills/alpha/SKILL.md" x="1">\n{alpha}\n</skill>{beta}',
        "<rules>{alpha}</rules> and <rules>{beta}</rules>",
    ],
)
@pytest.mark.parametrize("sender", ["user", "extension"])
def test_whole_bodies_in_any_wrapper_are_loaded_by_the_user(wrapper, sender):
    pi = FakePi()
    paths = {name: pi.write(name, numbered(3)) for name in ("alpha", "beta", "unused")}
    text = wrapper.format(**{name: pi.body(p) for name, p in paths.items()})
    if sender == "extension":
        pi.add("custom_message", customType="loader", content=text)
    pi.prompt(text if sender == "user" else "Go on.")
    pi.prompt("Another job.")
    pi.finish("alpha", "beta")
    pi.restart()
    assert "changed" not in pi.prompt()[0]
    assert 0 < pi.added[0].index(pi.block("alpha")) < pi.added[0].index(pi.block("beta"))


def test_a_body_that_is_part_of_another_was_not_loaded():
    pi = FakePi()
    inner = pi.body(pi.write("inner", numbered(3)))
    outer = pi.body(pi.write("outer", inner))
    pi.prompt(outer)
    pi.load("outer")
    assert "tracked: 1 (outer)" in pi.command("")


@pytest.mark.parametrize("location", ["", ' location="/skills/alpha/SKILL.md"'])
def test_a_filled_in_skill_comes_back_as_loaded_until_its_file_changes(location):
    pi = FakePi()
    pi.write("alpha", "Work on $1.")
    pi.prompt(f'<skill name="alpha"{location}>\n# alpha\nWork on T-42.\nEnd of alpha.\n</skill>')
    pi.write("alpha", "Work on $1.")  # Saved again, with the same text.
    for _ in range(2):
        summary = after_compaction(pi)[0]
        assert "Work on T-42." in summary
        assert "changed" not in summary
    pi.write("alpha", "Close $1.")
    summary = after_compaction(pi)[0]
    assert "Close $1." in summary
    assert "has changed" in summary


def test_a_file_edited_before_the_sidecar_saw_its_load_is_changed_and_not_filled_in():
    pi = FakePi()
    pi.write("alpha", "Old.")
    pi.add("message", message={"role": "user", "content": pi.block("alpha")})
    pi.write("alpha", "New.")
    assert "New." in after_compaction(pi)[0]


@pytest.mark.parametrize("typed", ["docs/the plan.md", "@docs/the plan.md", '"docs/the plan.md"'])
def test_a_pinned_file_comes_back_whole_as_it_is_on_disk(typed):
    pi, path = FakePi(), "/project/docs/the plan.md"
    pi.disk.save(path, "---\nstatus: open\n---\n- [ ] One.")
    pi.tool("read", pi.disk.files[path], path=path)
    assert pi.footer == "skills on·0"
    assert "Pinned docs/the plan.md" in pi.command(f"pin {typed}")
    assert "".join(pi.prompt()).count("One.") == 1
    pi.disk.save(path, "---\nstatus: open\n---\n- [x] One.")
    assert "status: open\n---\n- [x] One." in after_compaction(pi, keep=4)[0]
    pi.command("unpin docs/the plan.md")
    assert pi.footer == "skills on·0"


@pytest.mark.parametrize(
    "typed",
    [
        "/c/Users/Zoë/skills/alpha/SKILL.md",
        "/C/users/zoë/skills/alpha/skill.md",
        "/mnt/c/Users/Zoë/skills/alpha/SKILL.md",
        "file:///C:/Users/Zo%C3%AB/skills/alpha/SKILL.md",
        "file:///c:/Users/Zoë/skills/alpha/SKILL.md",
        "c:/Users/Zoë/skills/alpha/SKILL.md",
        "..\\skills\\alpha\\SKILL.md",
    ],
)
def test_every_spelling_of_a_windows_path_is_the_same_skill(typed):
    pi, path = FakePi(), "C:\\Users\\Zoë\\skills\\alpha\\SKILL.md"
    pi.cwd, pi.registered = "C:\\Users\\Zoë\\app", {"alpha": path}
    pi.disk.save(path, "---\ndescription: Alpha.\n---\nEnd of alpha.")
    pi.tool("read", pi.disk.files[path], path=typed)
    summary = after_compaction(pi)[0]
    assert "References are relative to C:\\Users\\Zoë\\skills\\alpha.\n" in summary


@pytest.mark.parametrize(
    ("rules", "shown", "mark", "is_a_use"),
    [
        (1, slice(None), "", True),
        (20, slice(0, 15), "{:6}\t", True),
        (20, slice(4, None), "", True),
        (20, slice(10, 20), "", False),
    ],
)
def test_a_command_that_names_no_skill_needs_its_start_or_its_whole_body(
    rules, shown, mark, is_a_use
):
    pi = FakePi()
    lines = pi.disk.files[pi.write("alpha", numbered(rules))].split("\n")[shown]
    output = "\n".join(mark.format(number) + line for number, line in enumerate(lines))
    pi.tool("bash", output, command="cat $FILE")
    assert held(after_compaction(pi), "alpha") == is_a_use


def test_a_read_of_a_file_that_was_edited_since_is_a_whole_copy_of_the_old_text():
    pi = FakePi()
    path = pi.write("alpha", "Old.")
    pi.run_tool("read", pi.disk.files[path], path=path)
    pi.write("alpha", "New.")
    pi.request()
    assert "New." not in "".join(after_compaction(pi, keep=2))
    summary = after_compaction(pi)[0]
    assert "New." in summary
    assert "has changed" in summary


def test_a_later_part_does_not_stand_for_a_skill_that_was_seen_whole():
    pi = FakePi()
    path = pi.write("alpha", numbered(100))
    pi.load("alpha")
    read_lines(pi, path, 10, 50)
    assert held(pi.request(prune=2), "alpha") == 1


def test_skills_in_one_message_keep_their_order_whatever_their_sizes():
    pi = FakePi()
    paths = [pi.write("alpha", numbered(3)), pi.write("beta", numbered(9))]
    pi.prompt("\n".join(pi.body(path) for path in paths))
    assert "Skills restored: alpha, beta." in after_compaction(pi)[0]


def test_a_pasted_body_that_never_names_its_skill():
    pi = FakePi()
    body = "Keep every function short, and say why in a comment.\nEnd of it."
    pi.disk.save(pi.write("alpha"), f"---\ndescription: D.\n---\n{body}")
    pi.add("message", message={"role": "user", "content": [{"type": "text", "text": body}]})
    pi.compact()
    assert held(pi.prompt(), "it") == 1


def test_a_relative_location_is_taken_from_the_project():
    pi = FakePi()
    path = pi.write("alpha", folder="/project/skills", register=False)
    pi.prompt(pi.block("alpha", path).replace(path, "skills/alpha/SKILL.md"))
    pi.compact()
    assert held(pi.prompt(), "alpha") == 1


def test_a_registered_file_that_has_gone_does_not_replace_one_that_is_there():
    pi = FakePi()
    pi.write("alpha")
    pi.load("alpha")
    pi.registered["alpha"] = "/gone/alpha/SKILL.md"
    pi.compact()
    assert held(pi.prompt(), "alpha") == 1


@pytest.mark.parametrize("role", ["custom", "hookMessage"])
def test_an_extensions_message_in_an_older_session(role):
    pi = FakePi()
    pi.write("alpha")
    pi.add("message", message={"role": role, "content": pi.block("alpha")})
    pi.compact()
    assert held(pi.prompt(), "alpha") == 1
