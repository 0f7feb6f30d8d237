import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_reinject.core.file_text import FileText
from skill_reinject.core.skill_format import skill_block, split_blocks

LINES = ["Plain.", "", "---", "</skill>", "Say `</skill>` inline.", "Größe 🙂", "  indented"]
BODIES = st.lists(st.sampled_from(LINES), max_size=6).map(lambda lines: "\n".join(["Top", *lines]))
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99))


@given(st.lists(BODIES, min_size=1, max_size=3), st.sampled_from(["", "\n\nSome arguments."]))
def test_blocks_are_found_whole_whatever_their_bodies_hold(bodies, arguments):
    files = [FileText(f"---\ndescription: x\n---\n{body}") for body in bodies]
    message = "\n\n".join(
        skill_block(f"s{n}", f"/a b/{n}.md", file.body) for n, file in enumerate(files)
    )
    expected = [(f"s{n}", f"/a b/{n}.md", file.body) for n, file in enumerate(files)]
    assert split_blocks(message + arguments)[0] == expected


@pytest.mark.parametrize("before", ["Example:", "</skill>\n"])
def test_a_block_quoted_in_a_body_is_part_of_that_body(before):
    file = FileText(f'Top\n{before}\n<skill name="x" location="/x.md">\nHi.\n</skill>\nEnd.')
    assert split_blocks(skill_block("outer", "/o.md", file.body))[0] == [
        ("outer", "/o.md", file.body)
    ]


@given(BODIES, st.text(), st.text())
def test_a_text_is_found_whole_and_not_by_a_part_of_it(body, before, after):
    file = FileText(body)
    assert file.is_in(f"{before}\n{body}\n{after}")
    assert not file.is_in(file.body[:-1])


def test_a_very_short_body_is_not_found_inside_a_sentence():
    assert not FileText("Be brief.").is_in("He said: Be brief. And he left.")


@pytest.mark.parametrize(
    ("head", "is_skill", "metadata"),
    [
        ("description: Fine.\nmetadata: {reinject: never}", True, "never"),
        ("description:\t'Tab.'\nmetadata:\n  reinject: \"always\"", True, "always"),
        ("description: \x1b[1mPasted\0\nmetadata: {reinject: never}", True, "never"),
        ("description: ''", False, None),
        ("- a list", False, None),
        ("description: Fine.\nmetadata: reinject", True, None),
        (f"description: Fine.\n{BOMB}metadata: {{reinject: never}}", True, "never"),
        ("description: !!python/object/apply:os.abort []", False, None),
        ("description: " + "[" * 2_000, False, None),
        ('description: "\\U99999999"', False, None),
        ("description: Fine.\nreinject: " + "x" * 20_000, False, None),
        ("description: Fine.\nargument-hint: [file?]\nmetadata: {reinject: never}", True, "never"),
        ("description: Fine.\nargument-hint: {{file}}", True, None),
        ("description: &a Fine.\nother: &a again", True, None),
        ("description: 12", False, None),
    ],
    ids=range(15),
)
def test_frontmatter_however_hostile(head, is_skill, metadata):
    file = FileText(f"---\n{head}\n---\nBody.")
    assert (file.is_skill, file.reinject_metadata, file.body) == (is_skill, metadata or "", "Body.")


def test_two_blocks_in_one_message_each_with_blocks_quoted_inside():
    quoted = '<skill name="x" location="/x.md">\nHi.\n</skill>'
    deep = f'<skill name="y" location="/y.md">\n{quoted}\n</skill>'
    files = [FileText(f"Top\n{inner}\nEnd.") for inner in (deep, f"Inline {quoted[:34]}Only.")]
    message = "\n\n".join(
        skill_block(f"s{n}", f"/{n}.md", file.body) for n, file in enumerate(files * 2)
    )
    assert [block.body for block in split_blocks(message)[0]] == [f.body for f in files * 2]


def test_a_body_is_trimmed_as_javascript_trims():
    (block,), _ = split_blocks('<skill name="a">\n\ufeffBody.\x85\n</skill>')
    assert block.body == "Body.\x85"
