// Follows the master with a brief summary each second, and asks for a full one only when it must.
import { fetchSnapshot } from "./api.js";

const REFRESH_MS = 1000;
/** Past this, the master's coarser series replaces the one that has grown here. */
const MOST_POINTS = 1440;

/**
 * @template {Span} Item
 * @param {Item[]} known
 * @param {Item[]} fresh
 */
function joinSeries(known, fresh) {
  return [...known.filter((point) => point.time_s < fresh[0]?.time_s), ...fresh];
}

/**
 * `known` brought up to date by a brief summary, or null if that takes a full one.
 * @param {Summary | null} known
 * @param {Summary} brief
 * @returns {Summary | null}
 */
function extendSummary(known, brief) {
  if (known?.run_id !== brief.run_id || known.measured_from_s !== brief.measured_from_s)
    return null;
  if (brief.complete)
    return known.complete && known.total.count === brief.total.count ? known : null;

  const [fresh] = brief.series;
  const last = known.series.at(-1);
  if (!fresh) return brief;
  const end = last ? last.time_s + last.width_s : (brief.measured_from_s ?? 0);
  if (fresh.time_s > end + 0.001 || known.series.length > MOST_POINTS) return null;
  const gauges = brief.gauges?.map((gauge) => {
    const older = known.gauges?.find(({ name }) => name === gauge.name)?.series ?? [];
    return { ...gauge, series: gauge.series && joinSeries(older, gauge.series) };
  });
  return { ...brief, gauges, series: joinSeries(known.series, brief.series) };
}

/**
 * @param {(snapshot: Snapshot) => void} onSnapshot
 * @param {(error: unknown) => void} onFailure
 * @returns {() => void} asks for the next snapshot at once
 */
export function followMaster(onSnapshot, onFailure) {
  /** @type {Summary | null} */
  let known = null;
  let wake = () => {};

  async function nextSnapshot() {
    const { status, summary } = await fetchSnapshot(true);
    const extended = summary && extendSummary(known, summary);
    const snapshot =
      summary && !extended ? await fetchSnapshot(false) : { status, summary: extended };
    known = snapshot.summary;
    return snapshot;
  }

  async function follow() {
    for (;;) {
      const pause = new Promise((resolve) => {
        wake = () => resolve(null);
        setTimeout(wake, REFRESH_MS);
      });
      await nextSnapshot().then(onSnapshot, onFailure);
      await pause;
    }
  }

  follow();
  return () => wake();
}
