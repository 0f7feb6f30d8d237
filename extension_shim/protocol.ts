// Generated from the sidecar's models by scripts/generate. Do not edit.

export interface AddToRequest {
  type: "add_to_request";
  additions: Addition[];
}

export interface Addition {
  place: "start" | "prompt";
  afterAnswer: number;
  texts: string[];
}

export interface Append {
  type: "append";
  customType: string;
  data: Record<string, unknown>;
}

export interface Block {
  kind: "skill" | "file" | "reference";
  text: string;
  name: string;
  location: string;
  trackedAs: string[];
  body: Fingerprint;
  repeat: boolean;
  label: string;
}

export interface Call {
  session: string;
  event: Signal | Open | Results | Refresh | Compaction | PayloadChecked | Words | PanelChange;
  phase: "idle" | "preparing" | "running" | "ended";
  queued: boolean;
  model: string;
  window: number;
  longestAnswer: number;
  compaction: PiCompaction | null;
  host: Host | null;
  entries: Record<string, unknown>[];
  findings: Record<string, unknown>[];
  sessionWide: Record<string, unknown>[];
  context: ContextChange | null;
}

export interface CancelCompaction {
  type: "cancel_compaction";
}

export interface CheckPayload {
  type: "check_payload";
  texts: string[];
}

export interface Compaction {
  type: "session_before_compact" | "session_compact";
  reason: string;
  willRetry: boolean;
  fromExtension: boolean;
  isIdle: boolean;
  interruptedRun: boolean;
  tag: string;
  lastInput: string;
}

export interface Completion {
  value: string;
  label: string;
  description: string;
}

export interface Completions {
  type: "completions";
  items: Completion[];
}

export interface ContextChange {
  keep: number;
  add: (number | Message)[];
}

export type Fingerprint = [string, number, string];

export interface Footer {
  type: "footer";
  text: string;
}

export interface HandOver {
  type: "hand_over";
  effects: (Append | Notify)[];
}

export interface Host {
  version: string;
  mode: string;
  cwd: string;
  home: string;
  agentDir: string;
  projectDir: string | null;
  hasSettingsFiles: boolean;
  givenSettings: Record<string, unknown>;
  sessionFile: string | null;
  skills: RegisteredSkill[];
  commands: string[];
  systemPrompt: string;
  toolBytes: number;
}

export interface Message {
  role: string;
  parts: string[];
  otherBytes: number;
  time: number;
  ours: boolean;
}

export interface Note {
  kind: "note";
  text: string;
}

export interface NoteForSummary {
  type: "note_for_summary";
  text: string;
}

export interface Notify {
  type: "notify";
  level: "info" | "warning";
  text: string;
  afterRedraw: boolean;
}

export interface Omission {
  location: string;
  reason: "budget" | "unreadable" | "not-a-skill" | "unregistered" | "unverified" | "user-only" | "finished" | "compacted" | "carried";
  round: string;
}

export interface Open {
  type: "open";
  checkpoint: unknown;
}

export interface Panel {
  type: "panel";
  title: string;
  rows: PanelRow[];
}

export interface PanelChange {
  type: "panel_change";
  row: string;
  value: string;
}

export interface PanelRow {
  id: string;
  label: string;
  description: string;
  currentValue: string;
  values: string[];
}

export interface PayloadChecked {
  type: "payload_checked";
  missing: string[];
}

export interface PiCompaction {
  enabled: boolean;
  reserveTokens: number;
  keepRecentTokens: number;
}

export interface Refresh {
  type: "refresh";
  beforeRedraw: boolean;
}

export interface RegisteredSkill {
  name: string;
  location: string;
}

export interface Reply {
  type: "effects" | "error" | "changed" | "busy";
  effects: (ResumeAfter | SendResults | Footer | Notify | Append | HandOver | Send | AddToRequest | CheckPayload | NoteForSummary | CancelCompaction | Completions | Panel)[];
  error: string;
}

export interface Report {
  v: 1 | 2 | 3;
  snapshot: Snapshot;
  held: string[];
  told: string[];
  level: "info" | "warning";
  text: string;
}

export interface Restore {
  v: 1 | 2 | 3;
  parts: (Block | Note)[];
  place: "start" | "prompt";
  afterAnswer: number;
  window: number;
  omitted: Omission[];
  capped: boolean;
  outlastsOff: boolean;
  title: string;
}

export interface Results {
  type: "results";
  texts: Record<string, string>;
}

export interface ResumeAfter {
  type: "resume_after";
  entry: string;
}

export interface Send {
  type: "send";
  how: "steer" | "append";
  restore: Restore;
}

export interface SendResults {
  type: "send_results";
  entries: string[];
}

export interface Signal {
  type: "entries" | "close" | "before_agent_start" | "context" | "session_tree" | "leaving";
}

export interface Snapshot {
  reason: string;
  compactionSource: "auto" | "manual";
  sourceInferred: boolean;
  deliveryBranch: "steer" | "defer" | "immediate" | "guard" | "skip";
  isIdle: boolean | null;
  tracked: string[];
  kept: string[];
  restored: string[];
  leftOut: string[];
  finished: string[];
}

export interface Words {
  type: "command" | "complete";
  text: string;
}

export type Effect = Reply["effects"][number];
