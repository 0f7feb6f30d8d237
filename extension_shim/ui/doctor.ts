// What `/skill-reinject doctor` can say while the sidecar, which otherwise answers it, cannot start.
import { VERSION } from "@earendil-works/pi-coding-agent";
import { logPath } from "../failures.ts";
import { givenInterpreter, LAUNCHER, managedEnvironment, SetupError } from "../sidecar/python.ts";
import { STILL_STARTING } from "../sidecar/supervisor.ts";

export function diagnosis(cause: Error | undefined): string {
  const given = givenInterpreter();
  const { folder, interpreter } = managedEnvironment();
  const source = process.env.PI_SKILL_REINJECT_PYTHON ? "set by PI_SKILL_REINJECT_PYTHON" : "the wheel's own";
  const remedy = given
    ? `check that this runs without an error: "${given}" -I "${LAUNCHER}"`
    : `delete ${folder}, and send a prompt to have it built again`;
  return [
    `FAIL  sidecar: ${cause?.message ?? STILL_STARTING}`,
    // An error of set-up names its own remedy.
    ...(cause instanceof SetupError ? [] : [`note  remedy: ${remedy}`]),
    `note  Python: ${given ? `${given} (${source})` : `${interpreter} (built in the cache)`}`,
    `note  Pi: ${VERSION}, on ${process.platform}`,
    `log: ${logPath()}`,
  ].join("\n");
}
