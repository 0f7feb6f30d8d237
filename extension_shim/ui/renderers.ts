// How our messages and entries look in the terminal UI. The words come from the sidecar.
import { stripVTControlCharacters } from "node:util";
import {
  type ExtensionAPI,
  keyText,
  type SessionEntry,
  SkillInvocationMessageComponent,
  type Theme,
} from "@earendil-works/pi-coding-agent";
import { type Component, Container, Text, truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { attempt } from "../failures.ts";
import { FORMAT, REPORT, RESTORE } from "../names.ts";
import type { Report, Restore } from "../protocol.ts";
import { notesOf, textsOf } from "../restores.ts";

// With the restore's own line, a compaction takes four.
const REPORT_ROWS = 3;
const SNAPSHOT_HEADING = /^(?=skill-reinject \[session_compact\]$)/m;

type Entries = () => SessionEntry[];

export function registerRenderers(pi: ExtensionAPI, entries: Entries): void {
  // A damaged entry draws nothing; the sidecar tells the user about it.
  pi.registerMessageRenderer<Restore>(
    RESTORE,
    ({ details }, { expanded }, theme) =>
      attempt("draw a restore", () => restored(details, entries, expanded, theme)) ?? new Container(),
  );
  pi.registerEntryRenderer<Restore>(RESTORE, ({ data }, { expanded }, theme) =>
    attempt("draw a restore", () => restored(data, entries, expanded, theme)),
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

function restored(
  restore: Restore | undefined,
  entries: Entries,
  expanded: boolean,
  theme: Theme,
): Component | undefined {
  if (!restore?.title) return undefined;
  const muted = (text: string) => new Text(theme.fg("muted", plain(text)), 1, 0);
  if (restore.v !== FORMAT) return muted(`[skill] ${restore.title}`);
  if (!expanded) return muted(`[skill] ${restore.title} (${keyText("app.tools.expand")} to expand)`);
  const [container, texts] = [new Container(), textsOf(restore, entries())];
  for (const { name, key, digest, reason } of restore.parts) {
    const text = texts.get(digest);
    if (text) container.addChild(expandedBlock(`${name} · ${reason === "lost" ? "restored" : reason}`, key, text));
  }
  if (notesOf(restore)) container.addChild(muted(notesOf(restore)));
  return container;
}

function expandedBlock(label: string, location: string, text: string): Component {
  const skill = { name: plain(label), location, content: plain(text), userMessage: undefined };
  const block = new SkillInvocationMessageComponent(skill);
  block.setExpanded(true);
  return block;
}

/** Session files and skills come from other people too. */
function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}
