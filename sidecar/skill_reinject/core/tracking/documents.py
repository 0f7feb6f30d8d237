"""Whether the user sent the model to a Markdown file (SPEC.md, "Documents")."""

from collections.abc import Iterator
from unicodedata import normalize

from .. import mentions, paths
from .registry import Registry
from .runs import Runs

# Pi puts each context file, such as AGENTS.md, in the system prompt between these.
_CONTEXT_FILE_START, _CONTEXT_FILE_END = '<project_instructions path="', "</project_instructions>"


def may_be_a_document(path: str) -> bool:
    return paths.is_markdown(path) and not paths.is_skill_file(path)


def is_named_by_the_user(path: str, runs: Runs, registry: Registry) -> bool:
    """Whether one of the user's prompts, or a context file, names this file."""
    if _names("\n".join(runs.named_files), registry.host.cwd, path, registry):
        return True
    for location, text in _context_files(registry.host.system_prompt):
        if _names(text.lower(), paths.folder_of(location), path, registry):
            return True
    return False


def _names(text: str, folder: str, path: str, registry: Registry) -> bool:
    """Whether the text names the file at this path. `folder` is where the text comes from.

    Any end of the path will do, so that a worktree's copy goes by the same words.
    """
    *folders, name = paths.parts(path)
    text = _as_typed(text)
    if _as_typed(name).lower() not in text:
        return False
    ends = ["/".join([*folders[start:], name]) for start in range(len(folders))]
    # A bare name means the file of that name in the text's own folder, if there is one.
    own = paths.join(folder, name)
    if not registry.files.exists(own) or registry.identity(own) == registry.identity(path):
        ends.append(name)
    return any(mentions.starts_of_path(text, _as_typed(end)) for end in ends)


def _as_typed(text: str) -> str:
    """Returns a name as people type it, without the odd characters that macOS puts in one."""
    return normalize("NFKC", text).replace(paths.CURLY_APOSTROPHE, "'")


def _context_files(system_prompt: str) -> Iterator[tuple[str, str]]:
    """Yields the path and the text of each context file in the system prompt."""
    for section in system_prompt.split(_CONTEXT_FILE_START)[1:]:
        location, _, rest = section.partition('">\n')
        yield location, rest.partition(_CONTEXT_FILE_END)[0]
