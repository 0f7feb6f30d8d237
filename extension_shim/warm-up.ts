// Imported first, so that Python starts while Pi loads the rest of the shim and builds the session.
import { supervisor } from "./process-globals.ts";

supervisor().warmUp();
