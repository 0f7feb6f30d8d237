// Looks for texts in a provider's payload, whatever shape that has.

export function missingFrom(payload: unknown, texts: string[]): string[] {
  const all = stringsIn(payload).join("\n");
  // Some providers take a tool call's arguments as one string of JSON.
  const asInJson = (text: string) => JSON.stringify(text).slice(1, -1);
  return texts.filter((text) => !all.includes(text) && !all.includes(asInJson(text)));
}

function stringsIn(payload: unknown): string[] {
  const strings: string[] = [];
  // The loop also visits what is added during it, and visits nothing twice.
  const objects = new Set<object>([{ payload }]);
  for (const object of objects) {
    for (const value of Object.values(object)) {
      if (typeof value === "string") strings.push(value);
      // Some payloads hold images as arrays of bytes.
      if (value && typeof value === "object" && !ArrayBuffer.isView(value)) objects.add(value);
    }
  }
  return strings;
}
