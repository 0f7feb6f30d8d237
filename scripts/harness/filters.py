"""Extensions that hide one word from the model, each in its own way."""

from typing import NamedTuple

SECRET, MASKED = "PRIVATE-WORD", "[masked]"
# The provider from which a filter that is for one provider only hides the word.
CLOUD = "cloud"

_EXTENSION = f"""\
import {{ createReadTool }} from "@earendil-works/pi-coding-agent";

const swap = (value, from, to) => JSON.parse(JSON.stringify(value).replaceAll(from, to));
const mask = (value) => swap(value, "{SECRET}", "{MASKED}");
const unmask = (value) => swap(value, "{MASKED}", "{SECRET}");

export default function (pi) {{
%s
}}
"""
_IN_REQUESTS = 'pi.on("context", ({ messages }) => ({ messages: mask(messages) }));'


class Filter(NamedTuple):
    code: str
    # It hides the word only in a command's output, so the model must not use `read` for it.
    is_for_commands: bool = False
    is_for_one_provider: bool = False
    is_added_on_a_resume: bool = False
    needs_the_newest_pi: bool = False

    @property
    def source(self) -> str:
        return _EXTENSION % self.code


FILTERS = {
    "masks results": Filter('pi.on("tool_result", ({ content }) => ({ content: mask(content) }));'),
    "masks requests": Filter(_IN_REQUESTS),
    "replaces read": Filter(
        """
        const read = createReadTool(process.cwd());
        const execute = async (...given) => mask(await read.execute(...given));
        pi.registerTool({ ...read, execute });
        """
    ),
    "rewrites commands": Filter(
        """
        pi.on("tool_call", ({ input }) => {
          const masking = " | sed 's/PRIV[A-Z-]*/[masked]/'";
          if (input.command?.startsWith("cat ")) input.command += masking;
        });
        """,
        is_for_commands=True,
    ),
    "edits the context": Filter(
        """
        pi.on("turn_end", (event) => {
          const entries = [...event.entries];
          for (const [n, { content }] of event.toolResults.entries()) {
            const targetId = event.toolResultEntryIds[n];
            const replacement = { content: mask(content) };
            const isChanged = JSON.stringify(replacement.content) !== JSON.stringify(content);
            if (isChanged) entries.push({ type: "context_edit", targetId, replacement });
          }
          return { entries };
        });
        """,
        needs_the_newest_pi=True,
    ),
    "unmasks calls": Filter(
        _IN_REQUESTS
        + 'pi.on("tool_call", ({ input }) => void Object.assign(input, unmask(input)));'
    ),
    "masks for one provider": Filter(
        f"""
        pi.on("context", ({{ messages }}, ctx) => {{
          return {{ messages: ctx.model.provider === "{CLOUD}" ? mask(messages) : messages }};
        }});
        """,
        is_for_one_provider=True,
    ),
    "is added on a resume": Filter(_IN_REQUESTS, is_added_on_a_resume=True),
}
