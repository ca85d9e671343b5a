// The tables of what a scenario names: groups, steps, checks, transactions, timers and counters.
import { formatNumber } from "../format.js";
import { limitOf } from "../overview/answers.js";
import { tableWidget } from "../table.js";
import {
  countColumn,
  figureColumn,
  linkedName,
  nameColumn,
  outcomeColumns,
  timedColumns,
  troubleColumn,
} from "../tables.js";

/** @returns {Widget<Summary>[]} */
export function scenarioTables() {
  return [
    tableWidget("Groups", (s) => (s.groups.length > 1 ? s.groups : []), [
      { title: "Phase", value: (row) => row.phase, style: "tag" },
      linkedName(({ name }) => ({ kind: "group", name })),
      ...outcomeColumns,
    ]),
    tableWidget(
      "Diagnosis of each group",
      (s) => (s.groups.length > 1 ? s.diagnosis?.groups : []),
      [
        linkedName(({ name }) => ({ kind: "group", name })),
        {
          title: "Finding",
          value: ({ limit }) => limitOf(limit).title,
          tone: ({ limit }) => limitOf(limit).tone,
          style: "tag",
        },
        { title: "Why", value: ({ text }) => text, style: "message" },
      ],
    ),
    tableWidget("Steps", (s) => s.steps, [
      { title: "Class", value: (step) => step.class, style: "tag" },
      nameColumn,
      figureColumn("Passed", (step) => step.passed),
      troubleColumn("Failed", (step) => step.failed),
      troubleColumn("Skipped", (step) => step.skipped),
      ...timedColumns,
    ]),
    tableWidget("Checks", (s) => s.checks, [
      { title: "Check", value: (check) => check.label, style: "name" },
      figureColumn("Passed", (check) => check.passed),
      troubleColumn("Failed", (check) => check.failed),
    ]),
    tableWidget("Transactions", (s) => s.transactions, [
      linkedName(({ name }) => ({ kind: "transaction", name })),
      ...outcomeColumns,
    ]),
    tableWidget("Timers", (s) => s.timers, [nameColumn, countColumn, ...timedColumns]),
    tableWidget("Counters", (s) => s.counters, [
      nameColumn,
      figureColumn("Total", (counter) => counter.total, formatNumber),
      figureColumn("Per second", (counter) => counter.per_s, formatNumber),
    ]),
  ];
}
