// Follows the master, and asks for no more than has changed: a brief summary while a run goes, the
// full one once when it ends, and otherwise only the status.
import { fetchOutline, fetchSnapshot, fetchStatus, fetchSummary } from "./api.js";

const REFRESH_MS = 1000;
/** A brief summary has the last ten seconds, so a longer pause could leave a gap. */
const SLOWEST_REFRESH_MS = 5000;
/** With many names a refresh takes the master and the page longer, so they come less often. */
const REST_PER_REFRESH = 10;
/** Past this, the master's coarser series replaces the one that has grown here. */
const MOST_POINTS = 1440;

/**
 * @template {Span} Item
 * @param {Item[]} known
 * @param {Item[]} fresh
 */
function joinSeries(known, fresh) {
  return [...known.filter((point) => point.time_s < (fresh[0]?.time_s ?? Infinity)), ...fresh];
}

/**
 * @template {{ name: string, source?: string, series?: Span[] }} Item
 * @param {Item[] | undefined} known
 * @param {Item[] | undefined} fresh
 * @returns {Item[] | undefined}
 */
function joinEachSeries(known, fresh) {
  return fresh?.map((item) => {
    const older = known?.find(({ name, source }) => name === item.name && source === item.source);
    return { ...item, series: item.series && joinSeries(older?.series ?? [], item.series) };
  });
}

/**
 * `known` brought up to date by a brief summary, or null if that takes the whole series.
 * @param {Summary | null} known
 * @param {Summary} brief
 * @returns {Summary | null}
 */
function extendSummary(known, brief) {
  if (known?.run_id !== brief.run_id || known.measured_from_s !== brief.measured_from_s)
    return null;
  const [fresh] = brief.series;
  const last = known.series.at(-1);
  if (!fresh) return brief;
  const end = last ? last.time_s + last.width_s : (brief.measured_from_s ?? 0);
  if (fresh.time_s > end + 0.001 || known.series.length > MOST_POINTS) return null;
  return {
    ...brief,
    gauges: joinEachSeries(known.gauges, brief.gauges),
    monitors: joinEachSeries(known.monitors, brief.monitors),
    series: joinSeries(known.series, brief.series),
  };
}

/**
 * Changes when the summary of a run that is over does.
 * @param {Status} status
 */
export function revisionOf({ run, state }) {
  return run && `${run.id} ${run.phase === "over"} ${run.revision} ${state === "stopping"}`;
}

/**
 * @param {() => boolean} isShown whether anyone is looking at the run
 * @param {(snapshot: Snapshot, askedAt: number) => void} onSnapshot
 * @param {(error: unknown) => void} onFailure
 * @returns {() => void} asks for the next snapshot at once
 */
export function followMaster(isShown, onSnapshot, onFailure) {
  /** @type {Summary | null} */
  let known = null;
  /** @type {string | null} */
  let revision = null;
  let wake = () => {};

  /** @returns {Promise<Snapshot>} */
  async function nextSnapshot() {
    if (!isShown() || known?.complete) {
      const status = await fetchStatus();
      if (revisionOf(status) === revision) return { status, summary: known };
      if (!isShown()) return { status, summary: null };
    }
    const { status, summary: brief } = await fetchSnapshot();
    // An output file that cannot be written may yet change the verdict.
    if (!brief) known = null;
    else if (brief.complete && status.state !== "stopping")
      known = await fetchSummary(brief.run_id);
    else known = extendSummary(known, brief) ?? (await fetchOutline());
    // An outline of a run that has just ended is no full summary.
    if (known?.complete && !brief?.complete) known = brief;
    revision = revisionOf(status);
    return { status, summary: known };
  }

  async function follow() {
    for (;;) {
      const askedAt = performance.now();
      const woken = new Promise((resolve) => (wake = () => resolve(null)));
      await nextSnapshot().then((snapshot) => onSnapshot(snapshot, askedAt), onFailure);
      const took = performance.now() - askedAt;
      const period = Math.min(Math.max(REFRESH_MS, REST_PER_REFRESH * took), SLOWEST_REFRESH_MS);
      const timer = setTimeout(wake, period - took);
      await woken;
      clearTimeout(timer);
    }
  }

  document.addEventListener("visibilitychange", () => wake());
  follow();
  return () => wake();
}
