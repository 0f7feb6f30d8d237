// Looks for our text in a provider's payload, whatever shape that has.

/** Only strings are looked at. Some payloads hold images as arrays of bytes. */
export function missingFrom(payload: unknown, texts: string[]): string[] {
  let missing = texts;
  const objects = new Set([{ payload } as object]);
  for (const object of objects) {
    for (const value of Object.values(object)) {
      if (typeof value === "string") missing = missing.filter((text) => !value.includes(text));
      else if (value && typeof value === "object" && !ArrayBuffer.isView(value)) objects.add(value);
    }
  }
  return missing;
}
