// Finds an entry that takes the sidecar down, so that it cannot end restoring for the session.
//
// When the sidecar dies in a call, each entry that it had to judge there is a suspect. A suspect
// is sent by itself. If the sidecar dies again on just that entry, it is skipped from then on.
export class Suspects {
  private readonly deaths = new Map<string, number>();

  isSuspect(id: string): boolean {
    return this.deaths.get(id) === 1;
  }

  isSkipped(id: string): boolean {
    return (this.deaths.get(id) ?? 0) > 1;
  }

  /** Returns whether one of them is now skipped. */
  blame(ids: string[]): boolean {
    for (const id of ids) this.deaths.set(id, (this.deaths.get(id) ?? 0) + 1);
    return ids.some((id) => this.isSkipped(id));
  }

  clear(ids: string[]): void {
    for (const id of ids) this.deaths.delete(id);
  }
}
