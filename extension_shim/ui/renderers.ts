// How our messages and entries look in the terminal UI. The words come from the sidecar.
import { stripVTControlCharacters } from "node:util";
import { type ExtensionAPI, SkillInvocationMessageComponent, type Theme } from "@earendil-works/pi-coding-agent";
import { type Component, Container, Text } from "@earendil-works/pi-tui";
import { attempt } from "../failures.ts";
import { textParts } from "../messages.ts";
import { GUARD, REPORT, RESTORE } from "../names.ts";
import type { Report, Restore, RestoreMessage } from "../protocol.ts";

export function registerRenderers(pi: ExtensionAPI): void {
  // A damaged entry draws nothing; the sidecar tells the user about it.
  pi.registerMessageRenderer<Restore>(
    RESTORE,
    ({ content, details }, { expanded }, theme) =>
      attempt("draw a restore", () => details && restored(textParts(content), details, expanded, theme)) ??
      new Container(),
  );
  pi.registerEntryRenderer<RestoreMessage>(GUARD, ({ data }, { expanded }, theme) =>
    attempt("draw a restore", () => data && restored(data.parts, data.details, expanded, theme)),
  );
  pi.registerEntryRenderer<Report>(REPORT, ({ data }, _options, theme) =>
    attempt("draw a report", () =>
      data?.text
        ? new Text(theme.fg(data.level === "warning" ? "warning" : "muted", plain(data.text)), 1, 0)
        : undefined,
    ),
  );
}

function restored(parts: string[], { blocks }: Restore, expanded: boolean, theme: Theme): Component {
  const container = new Container();
  for (const [index, { label, location }] of blocks.entries()) {
    // Pi's parseSkillBlock would stop at a closing tag inside the body.
    const content = plain(parts[index + 1] ?? "")
      .split("\n")
      .slice(1, -1)
      .join("\n");
    const skill = new SkillInvocationMessageComponent({
      name: plain(label),
      location,
      content,
      userMessage: undefined,
    });
    skill.setExpanded(expanded);
    container.addChild(skill);
  }
  const notes = parts.slice(blocks.length + 1).join("\n");
  if (notes && expanded) container.addChild(new Text(theme.fg("muted", plain(notes)), 1, 0));
  return container;
}

/** Session files and skills come from other people too. */
function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}
