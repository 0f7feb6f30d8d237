// The settings panel. Its rows come from the sidecar.
import { DynamicBorder, type ExtensionContext, getSettingsListTheme } from "@earendil-works/pi-coding-agent";
import { Container, Input, SettingsList, Text } from "@earendil-works/pi-tui";
import type { Panel } from "../protocol.ts";

const PANEL_ROWS = 12;

/** Shows the settings panel. When it closes, this resolves to the rows whose value has changed. */
export async function showPanel(ctx: ExtensionContext, { title, rows }: Panel): Promise<Map<string, string>> {
  const atFirst = new Map(rows.map((row) => [row.id, row.currentValue]));
  const changed = new Map<string, string>();
  const change = (row: string, value: string): void => {
    if (value === atFirst.get(row)) changed.delete(row);
    else changed.set(row, value);
  };
  await ctx.ui.custom<void>((tui, theme, _keys, done) => {
    const items = rows.map((row) => (row.values.length > 0 ? row : { ...row, submenu: textField }));
    const list = new SettingsList(items, PANEL_ROWS, getSettingsListTheme(), change, () => done());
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
  return changed;
}

function textField(current: string, done: (typed?: string) => void): Input {
  const input = new Input();
  // As if typed, so that the cursor is at the end.
  input.handleInput(current);
  input.onSubmit = done;
  input.onEscape = () => done();
  return input;
}
