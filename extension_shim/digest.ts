// The short hash by which entries refer to a text. core/text.py makes the same.
import { createHash } from "node:crypto";

const DIGEST_LENGTH = 16;

export function digestOf(text: string): string {
  return createHash("sha256").update(String(text)).digest("hex").slice(0, DIGEST_LENGTH);
}
