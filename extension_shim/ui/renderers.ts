// How our messages and entries look in the terminal UI. The words come from the sidecar.
import { stripVTControlCharacters } from "node:util";
import {
  type ExtensionAPI,
  keyText,
  SkillInvocationMessageComponent,
  type Theme,
} from "@earendil-works/pi-coding-agent";
import { type Component, Container, Text, truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { attempt } from "../failures.ts";
import { partsOfRestore } from "../messages.ts";
import { GUARD, REPORT, RESTORE } from "../names.ts";
import type { Report, Restore, RestoreMessage } from "../protocol.ts";

// With the restore's own line, a compaction takes four.
const REPORT_ROWS = 3;
const SNAPSHOT_HEADING = /^(?=skill-reinject \[session_compact\]$)/m;

export function registerRenderers(pi: ExtensionAPI): void {
  // A damaged entry draws nothing; the sidecar tells the user about it.
  pi.registerMessageRenderer<Restore>(RESTORE, ({ content, details }, { expanded }, theme) => {
    const draw = () => details && restored(partsOfRestore(content, details), details, expanded, theme);
    return attempt("draw a restore", draw) ?? new Container();
  });
  pi.registerEntryRenderer<RestoreMessage>(GUARD, ({ data }, { expanded }, theme) =>
    attempt("draw a restore", () => data && restored(data.parts, data.details, expanded, theme)),
  );
  pi.registerEntryRenderer<Report>(REPORT, ({ data }, { expanded }, theme) =>
    attempt("draw a report", () => (data?.text ? report(data, expanded, theme) : undefined)),
  );
}

function report({ text, level }: Report, expanded: boolean, theme: Theme): Component {
  const coloured = (line: string) => theme.fg(level === "warning" ? "warning" : "muted", line);
  if (expanded) return new Text(coloured(plain(text)), 1, 0);
  // A snapshot is shown only to those who asked for it, so it is shown whole.
  const [lines = "", snapshot = ""] = `\n${plain(text)}`.split(SNAPSHOT_HEADING);
  return {
    render: (width) => {
      const inner = Math.max(1, width - 2);
      const rows = fitted(lines.split("\n").filter(Boolean), inner);
      if (snapshot) rows.push(...wrapTextWithAnsi(snapshot, inner));
      return rows.map((row) => truncateToWidth(` ${coloured(row)}`, width));
    },
    invalidate: () => {},
  };
}

/** Each line gets a row. Spare rows go to the last lines first, which hold the remedies. */
function fitted(lines: string[], width: number): string[] {
  let spare = REPORT_ROWS - lines.length;
  const fromTheEnd = lines.toReversed().map((line) => {
    const rows = wrapTextWithAnsi(line, width);
    const extra = Math.max(0, Math.min(spare, rows.length - 1));
    spare -= extra;
    if (extra === rows.length - 1) return rows;
    const [last] = wrapTextWithAnsi(rows.slice(extra).join(" "), Math.max(1, width - 1));
    return [...rows.slice(0, extra), `${last}…`];
  });
  return fromTheEnd.toReversed().flat();
}

function restored(parts: string[], { blocks, title }: Restore, expanded: boolean, theme: Theme): Component | undefined {
  if (!expanded) {
    if (blocks.length === 0) return undefined;
    const what = plain(title || blocks.map((block) => block.label).join(", "));
    return new Text(theme.fg("muted", `[skill] ${what} (${keyText("app.tools.expand")} to expand)`), 1, 0);
  }
  const container = new Container();
  for (const [index, { label, location }] of blocks.entries()) {
    // Pi's parseSkillBlock would stop at a closing tag inside the body.
    const lines = plain(parts[index + 1] ?? "").split("\n");
    const content = lines.slice(1, -1).join("\n");
    const skill = new SkillInvocationMessageComponent({
      name: plain(label),
      location,
      content,
      userMessage: undefined,
    });
    skill.setExpanded(true);
    container.addChild(skill);
  }
  const notes = parts.slice(blocks.length + 1).join("\n");
  if (notes) container.addChild(new Text(theme.fg("muted", plain(notes)), 1, 0));
  return container;
}

/** Session files and skills come from other people too. */
function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}
