// The parts of the summary (docs/summary.md) and the status that the pages read.

type Rank = "min" | "mean" | "p50" | "p90" | "p95" | "p99" | "p99.9" | "max";
type Latency = Record<Rank, number>;
type Phase = "dns" | "connect" | "tls" | "send" | "wait" | "transfer";
type Histogram = [milliseconds: number, count: number][];

interface Timed {
  name: string;
  latency_ms: Latency | null;
}

type Brief = Record<"p50" | "p95" | "p99" | "max", number>;

interface RowPoint extends Span {
  requests: number;
  failures: number;
  rps: number;
  latency_ms: Brief | null;
  scheduled_latency_ms?: Brief | null;
}

/** What a request, a group and a transaction have in common. */
type Outcome = Timed & Pick<Row, "count" | "failures" | "rps"> & Partial<Row>;

interface Row extends Timed {
  method: string;
  count: number;
  failures: number;
  interrupted: number;
  hung?: number;
  resent?: number;
  waiting?: number;
  longest_wait_ms?: number | null;
  rps: number;
  current_rps: number;
  bytes_received: number;
  ok_latency_ms: Latency | null;
  failed_latency_ms: Latency | null;
  scheduled_latency_ms: Latency | null;
  status_codes: Record<string, number>;
  connections: number;
  timings_ms: Record<Phase, number> | null;
  histogram?: Histogram;
  failed_histogram?: Histogram;
  series?: RowPoint[];
  blocks?: { histogram: Histogram }[];
}

interface StreamPoint extends Span {
  open: number;
  opened: number;
  failed: number;
  sent_per_s: number;
  received_per_s: number;
  first_message_ms: Brief | null;
  gap_ms: Brief | null;
}

interface Stream {
  protocol: string;
  name: string;
  opened: number;
  peak_open: number;
  failed: number;
  sent: number;
  received: number;
  received_per_s?: number;
  bytes_sent?: number;
  bytes_received?: number;
  first_message_ms: Latency | null;
  gap_ms: Latency | null;
  duration_ms: Latency | null;
  close_codes?: Record<string, number>;
  series?: StreamPoint[];
}

type Level = Record<"last" | "min" | "mean" | "max", number>;
type Span = { time_s: number; width_s: number };

interface Gauge extends Level {
  name: string;
  count: number;
  series?: (Level & Span)[];
}

interface Point {
  time_s: number;
  width_s: number;
  users: number;
  intended_users: number;
  intended_rate: number | null;
  workers: number;
  started: number;
  dropped: number;
  waiting?: number;
  requests: number;
  failures: number;
  rps: number;
  failures_per_s: number;
  latency_ms: Latency | null;
  scheduled_latency_ms: Latency | null;
  cpu_percent: number | null;
  loop_lag_ms: number | null;
}

interface Health {
  cpu_percent: number;
  loop_lag_ms: number;
  memory_bytes: number;
  descriptors: number;
}

/** A worker, which has an id and a host; or a host, which has a name and counts its workers. */
interface Machine {
  id?: string;
  host?: string;
  name?: string;
  workers?: number;
  lost?: number;
  state?: string;
  overloaded?: boolean;
  saturated?: boolean;
  slow?: boolean;
}

interface WorkerResult extends Machine {
  requests: number;
  failures: number;
  latency_ms?: Latency | null;
  peak_health: Health | null;
  generator_delay_ms?: Latency | null;
  saturated: boolean;
  inflates_latency?: boolean;
  saturated_s: number;
}

interface ClusterEvent {
  time_s: number;
  kind: string;
  worker: string | null;
  message: string;
}

interface Example {
  time_s: number;
  worker: string;
  method: string;
  name: string;
  url: string;
  status: number;
  status_text?: string;
  message: string | null;
  latency_ms: number;
  reply: string | null;
}

interface Settings {
  host: string | null;
  users: number | null;
  spawn_rate: number | null;
  run_time_s: number | null;
  rate?: number | null;
}

interface Threshold {
  expression: string;
  label?: string;
  request?: string | null;
  metric?: string | null;
  step?: string | null;
  stream?: string | null;
  unit?: string;
  limit?: number;
  value: number | null;
  value_text?: string;
  window_s?: number | null;
  worst_window_s?: number | null;
  missed?: Span[];
  passed: boolean;
  aborted: boolean;
}

interface Reading {
  name: string;
  source: string;
  unit: string;
  mean: number | null;
  max: number | null;
}

interface Monitor extends Reading {
  error: string | null;
  series?: (Span & { value: number | null; max: number | null })[];
}

/** A trial or a stage. */
interface Period extends Span {
  load: number;
  delivered: number;
  rps: number;
  failure_rate: number | null;
  latency_ms: Latency | null;
  monitors?: Reading[];
}

interface Trial extends Period {
  kind: string;
  passed: boolean | null;
  reason: string | null;
}

interface Stage extends Period {
  group: string;
  of: "rate" | "users";
  from: number;
}

interface Capacity {
  of: "rate" | "users";
  outcome: "found" | "at_least" | "below_minimum" | "unstable" | "stopped" | null;
  lower: number | null;
  limit: string | null;
  text: string | null;
  current?: { load: number } | null;
  trials: Trial[];
}

interface Change {
  method: string;
  name: string;
  time_s: number;
  until_s?: number | null;
  of?: "first_message" | "gap" | null;
  from_ms: number;
  to_ms: number;
  text: string;
}

interface Diagnosis {
  limit: string;
  text: string;
  groups?: { name: string; limit: string; text: string }[];
  changes?: Change[];
}

interface Summary {
  complete: boolean;
  ended?: string | null;
  ended_early?: string | null;
  shortfall?: number;
  verdict: "pass" | "fail" | "invalid";
  reasons: string[];
  warnings: string[];
  scenario: { name: string; hash: string };
  run_id: number;
  seed: number;
  started_at: string;
  elapsed_s: number;
  planned_duration_s: number | null;
  measured_from_s: number | null;
  duration_s: number;
  open_model: boolean;
  settings: Settings;
  users: { peak: number; planned?: number; classes: Record<string, number> };
  iterations: { completed: number; failed?: number; interrupted: number; dropped: number };
  total: Row;
  requests: Row[];
  groups: (Row & { phase: string })[];
  steps: (Timed & { class: string; passed: number; failed: number; skipped: number })[];
  checks?: { label: string; passed: number; failed: number }[];
  transactions: Outcome[];
  timers: (Timed & { count: number })[];
  counters: { name: string; total: number; per_s: number }[];
  streams?: Stream[];
  gauges?: Gauge[];
  errors: {
    method: string;
    name: string;
    kind: string;
    message: string;
    count: number;
    first_seen: string;
    last_seen: string;
  }[];
  script_errors: { message: string; traceback: string | null; count: number }[];
  thresholds: Threshold[];
  capacity?: Capacity | null;
  stages?: Stage[];
  monitors?: Monitor[];
  diagnosis?: Diagnosis;
  labels?: Record<string, string>;
  workers: WorkerResult[];
  hosts?: WorkerResult[];
  events: ClusterEvent[];
  examples?: Examples;
  series: Point[];
}

interface WorkerStatus extends Health, Machine {
  users: number;
  silent_s: number;
  p95_ms?: number | null;
}

interface Status {
  state: "ready" | "hatching" | "running" | "stopping" | "stopped";
  users: number;
  workers: WorkerStatus[];
  hosts: WorkerStatus[];
  scenario: string | null;
  defaults: Settings;
}

interface Snapshot {
  status: Status;
  summary: Summary | null;
}

/** A part of a page, and how to bring it up to date. `live` is true while a run is watched. */
interface Widget<T> {
  node: HTMLElement;
  update(data: T, live: boolean): void;
}

type Examples = { failed: Example[]; slowest: Example[] };

/** They are called only while a row of a run that is going is open. */
interface Loaders {
  /** The answer of `GET /api/request`. */
  loadRequest?(method: string, name: string): Promise<{ row: Row; examples: Examples } | null>;
  /** The full summary, for the series of transactions, groups and streams. */
  loadSummary?(): Promise<Summary | null>;
}

/** A row that can be shown on its own. A stream's `method` is its protocol. */
interface Subject {
  kind: "request" | "group" | "transaction" | "stream" | "monitor" | "gauge";
  name: string;
  method?: string;
  source?: string;
}

/** Where a link leads: to a row, to the card with a label, or to a part of the time axis. */
type Choice = Subject | { kind: "section"; name: string } | ({ kind: "span" } & Span);
