// The custom types that the shim must know in order to relay and to draw. stored.py defines them.
export const PREFIX = "skill-reinject:";
export const READ = `${PREFIX}read`;
export const SEEN = `${PREFIX}seen`;
export const TEXT = `${PREFIX}text`;
export const RESTORE = `${PREFIX}restore`;
export const REPORT = `${PREFIX}report`;
/** These count on whichever branch they were stored. */
export const SESSION_WIDE = [`${PREFIX}override`, `${PREFIX}ceiling`];
/** These hold what a command of the user's has changed. */
export const FROM_COMMANDS = [`${PREFIX}override`, `${PREFIX}wish`];
/** The format that the shim reads by itself. Only the sidecar converts earlier ones. */
export const FORMAT = 5;
/** With these words, Pi opens a skill's text and the text of an `@file`. */
export const SKILL_BLOCK = "<skill name=";
export const FILE_BLOCK = "<file name=";
/** From this window on, the sidecar leaves Pi's threshold alone, so Pi need not wait for its word. */
export const LARGE_WINDOW = 64_000;
/** With less of the window left than this, Pi cuts ordinary answers short. */
export const ROOM_FOR_AN_ANSWER = 6_144;
