// Finds a Python that can run the sidecar, building its environment if there is none.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { homedir } from "node:os";
import { basename, dirname, join, parse, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { attempt, cacheFolder } from "../failures.ts";

// Exit codes of launch.py.
const TOO_OLD = 3;
export const BROKEN_ENVIRONMENT = 4;

const OWN_PYTHON = "PI_SKILL_REINJECT_PYTHON";
const WINDOWS = process.platform === "win32";
const ON_PATH = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];
/** The commands that may be a Python, in the order in which they are tried. uv can fetch one. */
const BUILDERS = [
  ...(WINDOWS ? [["py", "-3"]] : []),
  ...ON_PATH.map((name) => [name]),
  ["uv", "run", "--quiet", "--no-project", "--python", ">=3.11", "python"],
];
const PARENT = resolve(fileURLToPath(import.meta.url), "../../..");
const IN_WHEEL = existsSync(join(PARENT, "launch.py"));
const PACKAGE = IN_WHEEL ? PARENT : join(PARENT, "sidecar", "skill_reinject");
export const LAUNCHER = join(PACKAGE, "launch.py");

/** Trying again at once would not help. */
export class SetupError extends Error {}

export interface Python {
  child: ChildProcessWithoutNullStreams;
  /** Resolves when the process has ended, with the last line of its stderr. */
  ended: Promise<{ code: number | null; said: string }>;
}

/** Starts Python isolated and outside the user's folder, so that it imports nothing from there. */
export function launch([interpreter = "", ...options]: string[], ...words: string[]): Python {
  const cannotRun = (error: unknown): string => {
    const remedy = process.env[OWN_PYTHON] ? `correct or unset ${OWN_PYTHON}` : `set ${OWN_PYTHON}`;
    return `${interpreter} does not run (${(error as NodeJS.ErrnoException).code ?? error}); ${remedy}`;
  };
  let child: ChildProcessWithoutNullStreams;
  try {
    child = spawn(interpreter, [...options, "-I", "-X", "utf8", LAUNCHER, ...words], {
      // Windows cannot delete a process's working folder, and an update deletes ours.
      cwd: parse(homedir()).root || sep,
      // In a group of its own, so that Ctrl+C and Ctrl+Z stay Pi's business. On Windows, only a
      // detached child outlives Pi, which a build must and the sidecar must not.
      detached: !WINDOWS || words.length > 0,
      windowsHide: true,
    });
  } catch (error) {
    // Some failures are thrown at once, and others come as an event.
    throw new SetupError(cannotRun(error));
  }
  let said = "";
  const ended: Python["ended"] = new Promise((finish) => {
    child.on("error", (error) => finish({ code: null, said: cannotRun(error) }));
    child.on("close", (code) => finish({ code, said: said.trim().split("\n").at(-1) ?? "" }));
  });
  child.stderr.on("data", (chunk: Buffer) => {
    said = (said + chunk.toString()).slice(-2_000);
  });
  child.unref();
  for (const pipe of child.stdio as (Socket | null)[]) {
    // A broken pipe shows as the process's end.
    pipe?.on("error", () => {});
    // Under Bun, a child's stdin has no unref.
    pipe?.unref?.();
  }
  return { child, ended };
}

/** Returns the user's choice of Python, or else the one that the wheel was installed into. */
export function givenInterpreter(): string | undefined {
  const chosen = process.env[OWN_PYTHON];
  if (chosen) return /[/\\]/.test(chosen) ? resolve(chosen) : chosen;
  if (!IN_WHEEL) return undefined;
  // PREFIX/lib/python3.X/site-packages, or PREFIX/Lib/site-packages on Windows.
  const library = dirname(dirname(PACKAGE));
  const candidates = WINDOWS
    ? [join(library, "..", "Scripts", "python.exe"), join(library, "..", "python.exe")]
    : [join(library, "..", "..", "bin", basename(library))];
  // After `pip install --user` there is no interpreter under the prefix.
  return candidates.find((path) => existsSync(path)) ?? (WINDOWS ? "python" : basename(library));
}

/** Returns the folder of our own Python environment. environment.py derives the same name, for `doctor`. */
export function managedEnvironment(): { folder: string; interpreter: string } {
  const lock = createHash("sha256").update(readFileSync(join(PACKAGE, "requirements.txt")));
  const folder = join(cacheFolder(), `env-${lock.digest("hex").slice(0, 12)}`);
  return { folder, interpreter: join(folder, WINDOWS ? "Scripts/python.exe" : "bin/python") };
}

/** Builds our Python environment. The build outlives Pi, or short `pi -p` runs would never complete it. */
export async function buildEnvironment(folder: string): Promise<void> {
  let tooOld = "";
  let fromUv = "";
  for (const command of BUILDERS) {
    const { code, said } = await attemptBuild(command, folder);
    if (code === 0) return;
    // This Python works, and the build failed for a reason that any other would meet too.
    if (code === 1 && said.startsWith("cannot ")) throw new SetupError(said);
    if (code === TOO_OLD) tooOld ||= said;
    if (code !== null && command[0] === "uv") fromUv = ` (uv could not supply one: ${said})`;
  }
  const cause = tooOld || "no Python found; install Python 3.11 or later";
  throw new SetupError(`${cause}${fromUv}, or set ${OWN_PYTHON}`);
}

/** Tries one way to build the environment. If it cannot even be started, the others are still tried. */
async function attemptBuild(command: string[], folder: string): Python["ended"] {
  return attempt("start a Python", () => launch(command, "build", folder))?.ended ?? { code: null, said: "" };
}
