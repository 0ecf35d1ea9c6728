import { useMemo } from "preact/hooks";
import { type Reads, useRead } from "../api.js";
import { capitalised, compact, duration, interval, sum } from "../format.js";
import { here, useParams } from "../router.js";
import { Tabs } from "./basics.js";
import { Chart, type Series } from "./chart.js";
import { Loaded } from "./states.js";

type History = Reads["history"];
type Bucket = History["totals"][number];
type Figure = "enqueued" | "acked" | "retried" | "failed" | "depth" | "wait_p95" | "run_p50" | "run_p95";

const [GREEN, BLUE, AMBER, RED, VIOLET, CYAN] = ["#2bb589", "#5b78f2", "#efa62c", "#e8505b", "#9a6cf0", "#27aed0"];
const PALETTE = [BLUE, GREEN, VIOLET, AMBER, CYAN, "#e468a8"];
const GREY = "#98a1b3";

function chartsOf({ since, width, buckets, totals, names }: History) {
  const first = Date.parse(since);
  const times = Array.from({ length: buckets }, (_, index) => (first + index * width) / 1000);
  const per = width === 60_000 ? "per minute" : `per ${interval(width)}`;

  function valuesOf(rows: Bucket[], figure: Figure, absent: number | null) {
    const values = times.map(() => absent);
    for (const row of rows.filter((it) => it[figure] !== null)) {
      const index = Math.floor((Date.parse(row.start) - first) / width);
      const before = values[index] ?? 0;
      if (index >= 0 && index < buckets)
        values[index] = absent === 0 && figure !== "depth" ? before + row[figure]! : Math.max(before, row[figure]!);
    }
    return values;
  }
  function count(label: string, colour: string, figure: Figure, rows = totals): Series {
    const values = valuesOf(rows, figure, 0);
    return { label, colour, shape: "bars", values, summary: sum(values) };
  }
  function level(label: string, colour: string, figure: Figure, rows = totals): Series {
    const values = valuesOf(rows, figure, null);
    return { label, colour, shape: "line", values, summary: values.findLast((it) => it !== null) ?? null };
  }

  // The last bucket is still filling, which a line would show as a fall.
  const enqueued = count("Enqueued", BLUE, "enqueued");
  enqueued.values = enqueued.values.with(-1, null);
  const depth = valuesOf(totals, "depth", 0);
  if (!totals.some((row) => Date.parse(row.start) / 1000 >= times.at(-1)!)) depth[buckets - 1] = null;

  const charts = [
    {
      title: "Throughput",
      note: per,
      format: compact,
      series: [count("Succeeded", GREEN, "acked"), { ...enqueued, shape: "line" as const }],
    },
    {
      title: "Failures",
      note: per,
      format: compact,
      series: [count("Dead or failed", RED, "failed"), count("Retried", AMBER, "retried")],
    },
    {
      title: "Depth",
      note: "waiting to run",
      format: compact,
      series: [
        {
          label: "Depth",
          colour: VIOLET,
          shape: "area" as const,
          values: depth,
          summary: depth.at(-1) ?? depth.at(-2)!,
        },
      ],
    },
    {
      title: "Latency",
      note: "latest",
      format: duration,
      isLogarithmic: true,
      series: [
        level("Wait p95", VIOLET, "wait_p95"),
        level("Run p95", BLUE, "run_p95"),
        level("Run p50", CYAN, "run_p50"),
      ],
    },
  ];
  if (names.length > 0) {
    const nameOf = (row: Bucket) => (row.other_names ? "Other names" : (row.name ?? "No name"));
    const volume = new Map<string, number>();
    for (const row of names)
      volume.set(nameOf(row), (volume.get(nameOf(row)) ?? 0) + row.acked + row.retried + row.failed);
    const busiest = [...volume]
      .sort((a, b) => b[1] - a[1])
      .slice(0, PALETTE.length)
      .map(([name]) => name)
      .sort();
    const groups = busiest.map((name, index) => ({
      name,
      colour: PALETTE[index]!,
      rows: names.filter((row) => nameOf(row) === name),
    }));
    const rest = names.filter((row) => !busiest.includes(nameOf(row)));
    const all = rest.length > 0 ? [...groups, { name: "The rest", colour: GREY, rows: rest }] : groups;
    const failures = (rows: Bucket[]) => rows.map((row) => ({ ...row, failed: row.failed + row.retried }));
    charts.push(
      {
        title: "Succeeded by name",
        note: per,
        format: compact,
        series: all.map((it) => count(it.name, it.colour, "acked", it.rows)),
      },
      {
        title: "Failed attempts by name",
        note: per,
        format: compact,
        series: all.map((it) => count(it.name, it.colour, "failed", failures(it.rows))),
      },
    );
  }
  return charts.map((chart) => <Chart key={chart.title} times={times} {...chart} />);
}

const Charts = ({ history }: { history: History }) => (
  <div class="grid">{useMemo(() => chartsOf(history), [history])}</div>
);

export function HistoryCharts({ queue }: { queue?: string }) {
  const { range = "hour" } = useParams();
  const reading = useRead("history", { queue, range }, range === "hour" ? 5000 : 60_000);
  return (
    <>
      <div class="section-head">
        <h2>The last {range}</h2>
        <Tabs
          label="Range"
          tabs={["hour", "day", "week"].map((it) => [capitalised(it), here({ range: it }), it === range])}
        />
      </div>
      <div class="charts">
        <Loaded from={reading}>{(history) => <Charts history={history} />}</Loaded>
      </div>
    </>
  );
}
