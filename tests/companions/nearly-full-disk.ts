// Makes every disk look as if it had 100 KB left.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

export default function () {
  const measure = fs.statfsSync;
  Object.assign(fs, { statfsSync: (path: string) => ({ ...measure(path), bsize: 1_024, bavail: 100 }) });
  syncBuiltinESMExports();
}
