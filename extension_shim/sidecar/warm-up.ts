// Imported first, so that Python starts while Pi loads the rest of the shim and builds the session.
import { attempt } from "../failures.ts";
import { sessionWillFollow } from "../pi/invocation.ts";
import { sharedSupervisor } from "./supervisor.ts";

attempt("start the sidecar early", () => {
  if (sessionWillFollow()) void sharedSupervisor().connect();
});
