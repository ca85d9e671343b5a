// What only the dashboard reads of the master's answers. The rest is in ../shared/types.d.ts.

/** Load options by their long names, as they were typed. A value with a secret in it is null. */
type GivenOptions = Record<string, (string | null)[] | undefined>;

interface GroupStatus {
  name: string;
  open_model: boolean;
  /** Its users, or its arrivals a second, while it runs. */
  load?: number;
}

interface RunStatus {
  id: number;
  source: string;
  revision: number;
  phase: "setup" | "main" | "ending" | "teardown" | "over";
  options: GivenOptions;
  groups: GroupStatus[];
}

interface Status {
  scenarios: { source: string; name: string; groups: GroupStatus[] }[];
  options: GivenOptions;
  run: RunStatus | null;
  history: { directory: string; trouble: string | null } | null;
}

interface KeptRun {
  run_id: number;
  started_at: string | null;
  labels: Record<string, string> | null;
  complete: boolean;
  ended: string | null;
  ended_early: string | null;
  verdict: Summary["verdict"];
  duration_s: number;
  scenario: { name: string | null } | null;
  settings: { host: string | null; rate: number | null } | null;
  users: { peak: number };
  total: Pick<Row, "count" | "failures" | "rps" | "latency_ms" | "scheduled_latency_ms">;
  capacity: { of: "rate" | "users"; outcome: string | null; lower: number | null } | null;
  running: boolean;
  saved: boolean;
}

interface KeptRuns {
  directory: string;
  runs: KeptRun[];
  skipped: string[];
  trouble: string | null;
}
