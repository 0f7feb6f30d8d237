// Generated from the sidecar's models by scripts/generate. Do not edit.

export interface Absent {
  reason: string;
  counts: boolean;
  size: number;
}

export interface AddToRequest {
  type: "add_to_request";
  additions: Addition[];
  uncountedTokens: number;
}

export interface Addition {
  message: number | null;
  text: string;
  beforeSummary: string;
}

export interface Append {
  type: "append";
  customType: string;
  data: Record<string, unknown>;
}

export interface Audience {
  provider: string;
  filters: string[];
  trusted: string[];
}

export interface Call {
  session: string;
  event: Signal | ContextEvent | Refresh | Compaction | PayloadChecked | Forked | CommandLine | PanelChange;
  phase: "idle" | "preparing" | "running" | "ended";
  queued: boolean;
  filters: Filter[];
  filtersSince: number;
  model: string;
  selectedModel: string;
  isRouted: boolean;
  window: number;
  declaredWindow: number;
  learntWindow: number;
  evidenceSince: number;
  hasAPrice: boolean;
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

export interface CommandLine {
  type: "command" | "complete";
  text: string;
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

export type Edit = [string, string];

export interface Filter {
  id: string;
  name: string;
  seesPayload: boolean;
}

export interface FitCompaction {
  type: "fit_compaction";
  model: string;
  window: number;
  isLearnt: boolean;
  reserveTokens: number | null;
  keepRecentTokens: number | null;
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
  projectId: string;
  timeInProject: [number, number];
  home: string;
  agentDir: string;
  projectDir: string | null;
  hasSettingsFiles: boolean;
  givenSettings: Record<string, unknown>;
  sessionFile: string | null;
  skills: RegisteredSkill[];
  commands: string[];
  systemPrompt: string;
  systemMessages: string | null;
  toolBytes: number;
}

export interface Message {
  role: string;
  parts: string[];
  calls: MessageCall[];
  otherBytes: number;
  images: number;
  time: number;
  call: string;
  failed: boolean;
  usage: Usage | null;
  ours: boolean;
}

export interface MessageCall {
  id: string;
  tool: string;
  arguments: Record<string, unknown>;
}

export type MessageId = [string, number, string];

export interface NoteForSummary {
  type: "note_for_summary";
  text: string;
}

export interface Notice {
  level: "info" | "warning";
  text: string;
}

export interface Notify {
  type: "notify";
  level: "info" | "warning";
  text: string;
  afterRedraw: boolean;
}

export interface Observation {
  key: string;
  audience: Audience;
  name: string;
  path: string;
  location: string;
  text: string;
  edits: Edit[][];
  continues: boolean;
  result: string;
  standsFor: string;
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
  role: "skill" | "file" | "reference" | "document";
  reason: string;
  note: string;
  isAnUpdate: boolean;
  digest: string;
  opening: string;
  closing: string;
  file: string;
  hadBy: string;
  heading: string;
  wasLost: boolean;
  isAsked: boolean;
}

export interface PayloadChecked {
  type: "payload_checked";
  missing: string[];
}

export interface PiCompaction {
  enabled: boolean;
  reserveTokens: number;
  keepRecentTokens: number;
  reserveSource: "pi" | "user" | "fitted";
  keepSource: "pi" | "user" | "fitted";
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
  effects: (Footer | Notify | Append | HandOver | Send | AddToRequest | CheckPayload | NoteForSummary | CancelCompaction | FitCompaction | Completions | Panel)[];
  error: string;
}

export interface Report {
  v: 5;
  snapshot: Snapshot;
  kept: string[];
  told: string[];
  level: "info" | "warning";
  text: string;
  bytesPerToken: number | null;
}

export interface Restore {
  v: 5;
  number: number;
  firstLine: string;
  parts: Part[];
  lastNote: string;
  leadIn: string;
  usersRequest: string;
  project: string;
  leastWindow: number;
  audience: Audience | null;
  afterRefusal: boolean;
  outlastsOff: boolean;
  title: string;
  isAnnounced: boolean;
}

export interface Seen {
  v: 5;
  observations: Observation[];
  registered: string[];
  anchors: Record<string, MessageId | null>;
  absent: Record<string, Absent> | null;
  isRewritten: boolean | null;
  told: string[];
  notice: Notice | null;
  fixedBytesPerToken: number | null;
}

export interface Send {
  type: "send";
  how: "steer" | "append";
  restore: Restore;
  text: string;
}

export interface Signal {
  type: "open" | "entries" | "close" | "before_agent_start" | "session_tree" | "leaving";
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
  v: 5;
  digest: string;
  text: string;
}

export interface Usage {
  model: string;
  input: number;
  output: number;
}

export type Effect = Reply["effects"][number];
