// How our messages and entries look in the terminal UI. The words come from the sidecar.
import { stripVTControlCharacters } from "node:util";
import {
  type ExtensionAPI,
  keyText,
  type SessionEntry,
  SkillInvocationMessageComponent,
  type Theme,
} from "@earendil-works/pi-coding-agent";
import { type Component, Container, Text } from "@earendil-works/pi-tui";
import { attempt } from "../failures.ts";
import { FORMAT, REPORT, RESTORE, SEEN } from "../names.ts";
import type { Notice, Report, Restore, Seen } from "../protocol.ts";
import { notesOf, textsOf } from "../restores.ts";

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
  pi.registerEntryRenderer<Report>(REPORT, ({ data }, _options, theme) =>
    attempt("draw a report", () => (data?.text ? report(data, theme) : undefined)),
  );
  pi.registerEntryRenderer<Seen>(SEEN, ({ data }, _options, theme) =>
    attempt("draw a notice", () => (data?.notice ? report(data.notice, theme) : undefined)),
  );
}

/** Draws a report or a notice. It wraps and is never cut off, since any line may be the one that matters. */
function report({ text, level }: Notice, theme: Theme): Component {
  return new Text(theme.fg(level === "warning" ? "warning" : "muted", plain(text)), 1, 0);
}

function restored(
  restore: Restore | undefined,
  entries: Entries,
  expanded: boolean,
  theme: Theme,
): Component | undefined {
  if (!restore?.title) return undefined;
  const muted = (text: string) => new Text(theme.fg("muted", plain(text)), 1, 0);
  // Only the sidecar can read the texts of an earlier format.
  if (restore.v !== FORMAT) return muted(`[skill] ${restore.title}`);
  // Pi would never draw an entry again for which there is no component, even when it is expanded.
  if (!expanded && restore.isAnnounced) return new Container();
  if (!expanded) return muted(`[skill] ${restore.title} (${keyText("app.tools.expand")} to expand)`);
  const container = new Container();
  if (notesOf(restore)) container.addChild(muted(notesOf(restore)));
  const texts = textsOf(restore, entries());
  for (const { name, key, digest, reason } of restore.parts) {
    const text = texts.get(digest);
    if (text) container.addChild(expandedBlock(`${name} · ${reason === "lost" ? "restored" : reason}`, key, text));
  }
  return container;
}

function expandedBlock(label: string, location: string, text: string): Component {
  const skill = { name: plain(label), location, content: plain(text), userMessage: undefined };
  const block = new SkillInvocationMessageComponent(skill);
  block.setExpanded(true);
  return block;
}

/** Removes control characters, since session files and skills come from other people too. */
function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}
