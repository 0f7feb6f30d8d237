// The settings panel. Its rows come from the sidecar.
import { DynamicBorder, type ExtensionContext, getSettingsListTheme } from "@earendil-works/pi-coding-agent";
import { Container, SettingsList, Text } from "@earendil-works/pi-tui";
import type { Panel } from "../protocol.ts";

const PANEL_ROWS = 12;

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
