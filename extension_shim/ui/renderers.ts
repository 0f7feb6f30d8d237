// How our messages, entries and panel look in the terminal UI. The words come from the sidecar.
import { stripVTControlCharacters } from "node:util";
import {
  DynamicBorder,
  type ExtensionAPI,
  type ExtensionContext,
  getSettingsListTheme,
  SkillInvocationMessageComponent,
  type Theme,
} from "@earendil-works/pi-coding-agent";
import { type Component, Container, SettingsList, Text } from "@earendil-works/pi-tui";
import { attempt } from "../failures.ts";
import { GUARD, REPORT, RESTORE } from "../names.ts";
import type { Panel, Report, Restore, RestoreMessage } from "../protocol.ts";
import { textParts } from "../session/messages.ts";

const PANEL_ROWS = 12;

export function registerRenderers(pi: ExtensionAPI): void {
  // A damaged entry draws nothing; the sidecar tells the user about it.
  pi.registerMessageRenderer<Restore>(
    RESTORE,
    ({ content, details }, { expanded }, theme) =>
      attempt(() => details && restored(textParts(content), details, expanded, theme)) ?? new Container(),
  );
  pi.registerEntryRenderer<RestoreMessage>(GUARD, ({ data }, { expanded }, theme) =>
    attempt(() => data && restored(data.parts, data.details, expanded, theme)),
  );
  pi.registerEntryRenderer<Report>(REPORT, ({ data }, _options, theme) =>
    attempt(() =>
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

export async function showPanel(
  ctx: ExtensionContext,
  { title, rows, onClose }: Panel,
  report: (row: string, value: string) => Promise<unknown>,
): Promise<void> {
  const atClose = new Set<string>();
  await ctx.ui.custom<void>((tui, theme, _keys, done) => {
    const change = (row: string, value: string): void => {
      atClose.delete(row);
      if (value === onClose) atClose.add(row);
      else void report(row, value);
    };
    const list = new SettingsList(rows, PANEL_ROWS, getSettingsListTheme(), change, () => done());
    const border = new DynamicBorder((line) => theme.fg("border", line));
    const frame = new Container();
    for (const child of [border, new Text(theme.fg("accent", theme.bold(title)), 1, 0), list, border]) {
      frame.addChild(child);
    }
    return {
      render: (width) => frame.render(width),
      invalidate: () => frame.invalidate(),
      handleInput: (keys) => {
        list.handleInput(keys);
        tui.requestRender();
      },
    };
  });
  for (const row of atClose) await report(row, onClose);
}

/** Session files and skills come from other people too. */
function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}
