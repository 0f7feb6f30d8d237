// The custom types that the shim must know in order to relay and to draw. stored.py defines them.
export const PREFIX = "skill-reinject:";
export const RESTORE = `${PREFIX}restore`;
/** Formats 1 and 2 only. */
export const GUARD_COPY = `${PREFIX}guard`;
export const REPORT = `${PREFIX}report`;
export const READ = `${PREFIX}read`;
export const CHECKPOINT = `${PREFIX}checkpoint`;
/** These count on whichever branch they were stored. */
export const SESSION_WIDE = [`${PREFIX}override`, `${PREFIX}ceiling`];
