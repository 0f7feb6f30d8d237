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
import { GUARD_COPY, REPORT, RESTORE } from "../names.ts";
import type { Block, Report } from "../protocol.ts";
import { fromMessage, restoreIn, type StoredRestore } from "../restores.ts";

// With the restore's own line, a compaction takes four.
const REPORT_ROWS = 3;
const SNAPSHOT_HEADING = /^(?=skill-reinject \[session_compact\]$)/m;

export function registerRenderers(pi: ExtensionAPI): void {
  // A damaged entry draws nothing; the sidecar tells the user about it.
  pi.registerMessageRenderer(
    RESTORE,
    (message, { expanded }, theme) =>
      attempt("draw a restore", () => restored(fromMessage(message), expanded, theme)) ?? new Container(),
  );
  for (const customType of [RESTORE, GUARD_COPY]) {
    pi.registerEntryRenderer(customType, (entry, { expanded }, theme) =>
      attempt("draw a restore", () => restored(restoreIn(entry), expanded, theme)),
    );
  }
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

function restored(restore: StoredRestore | undefined, expanded: boolean, theme: Theme): Component | undefined {
  if (!restore) return undefined;
  const muted = (text: string) => new Text(theme.fg("muted", text), 1, 0);
  if (!expanded) {
    const labels = restore.parts.flatMap((part) => (part.kind === "note" ? [] : [part.label]));
    if (labels.length === 0) return undefined;
    return muted(`[skill] ${plain(restore.title || labels.join(", "))} (${keyText("app.tools.expand")} to expand)`);
  }
  const container = new Container();
  // The lead-in is the same each time, so it is not shown.
  for (const part of restore.parts.slice(1)) {
    container.addChild(part.kind === "note" ? muted(plain(part.text)) : expandedBlock(part));
  }
  return container;
}

function expandedBlock({ text, label, location }: Block): Component {
  // Pi's parseSkillBlock would stop at a closing tag inside the body.
  const content = plain(text).split("\n").slice(1, -1).join("\n");
  const block = new SkillInvocationMessageComponent({ name: plain(label), location, content, userMessage: undefined });
  block.setExpanded(true);
  return block;
}

/** Session files and skills come from other people too. */
function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}
