// Generated from the sidecar's models by scripts/generate. Do not edit.

export interface AddToRequest {
  type: "add_to_request";
  additions: Addition[];
}

export interface Addition {
  message: number | null;
  text: string;
}

export interface Append {
  type: "append";
  customType: string;
  data: Record<string, unknown>;
}

export interface Call {
  session: string;
  event: Signal | ContextEvent | Open | Results | Refresh | Compaction | PayloadChecked | Forked | Words | PanelChange;
  phase: "idle" | "preparing" | "running" | "ended";
  queued: boolean;
  canFilter: boolean;
  model: string;
  selectedModel: string;
  window: number;
  longestAnswer: number;
  compaction: PiCompaction | null;
  host: Host | null;
  entries: Record<string, unknown>[];
  findings: Record<string, unknown>[];
  texts: Record<string, unknown>[];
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

export interface ContextEvent {
  type: "context";
  start: Start;
}

export interface Footer {
  type: "footer";
  text: string;
}

export interface Forked {
  type: "forked";
  pins: Record<string, string>;
}

export interface HandOver {
  type: "hand_over";
  effects: (Append | Notify)[];
  pins: Record<string, string>;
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
  images: number;
  time: number;
  call: string;
  usage: Usage | null;
  ours: boolean;
}

export type MessageId = [string, number, string];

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

export interface Open {
  type: "open";
  checkpoint: unknown;
  lastOfOurs: string | null;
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

export interface Part {
  key: string;
  name: string;
  role: "skill" | "file" | "reference" | "plan";
  reason: "untracked" | "not delivered" | "in context" | "excluded" | "untrusted" | "user only" | "finished" | "carried" | "only edited" | "off" | "/compact" | "file" | "filtered" | "no room" | "asked" | "pinned" | "lost";
  digest: string;
  opening: string;
  closing: string;
  note: string;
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

export interface Placed {
  v: 4;
  number: number;
  message: MessageId | null;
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
  v: 4;
  snapshot: Snapshot;
  told: string[];
  level: "info" | "warning";
  text: string;
  bytesPerToken: number | null;
}

export interface Restore {
  v: 4;
  number: number;
  leadIn: string;
  parts: Part[];
  lastNote: string;
  window: number;
  request: number;
  afterRefusal: boolean;
  besideFilter: boolean;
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
  text: string;
}

export interface SendResults {
  type: "send_results";
  entries: string[];
}

export interface Signal {
  type: "entries" | "close" | "before_agent_start" | "session_tree" | "leaving";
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

export interface Start {
  message: number | null;
  first: number;
}

export interface Text {
  v: 4;
  digest: string;
  text: string;
}

export interface Usage {
  model: string;
  input: number;
  output: number;
}

export interface Words {
  type: "command" | "complete";
  text: string;
}

export type Effect = Reply["effects"][number];
