// Pi loads extensions for many invocations that start no session, and has no API that tells which.
import { parseArgs } from "@earendil-works/pi-coding-agent";

const SUBCOMMANDS = ["install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"];

export function isPisCommandLine(): boolean {
  // It sets both. A program that it starts inherits the variable, but not the title.
  return process.env.PI_CODING_AGENT === "true" && /^pi(-rpc)?$/.test(process.title);
}

/** Whether this start of Pi will open a session. It is false when in doubt, as in a program that embeds Pi. */
export function sessionWillFollow(): boolean {
  const words = process.argv.slice(2);
  if (!isPisCommandLine() || SUBCOMMANDS.includes(words[0] ?? "")) return false;
  const { help, version, listModels, export: exported } = parseArgs(words);
  if (help || version) return false;
  return listModels === undefined && exported === undefined;
}
