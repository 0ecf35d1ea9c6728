import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { dateTime } from "../format.js";
import { Card } from "./basics.js";

export interface Series {
  label: string;
  colour: string;
  /** Bars are stacked, the first lowest. */
  shape: "bars" | "line" | "area";
  values: (number | null)[];
  /** What the legend shows while no time is pointed at. */
  summary: number | null;
}

interface ChartProps {
  title: string;
  note: string;
  /** In seconds, evenly spaced. */
  times: number[];
  series: Series[];
  format(value: number): string;
  /** For milliseconds, which lie orders of magnitude apart. */
  isLogarithmic?: boolean;
}

const HEIGHT = 150;
const DURATION_TICKS = [0, 10, 100, 1000, 10_000, 60_000, 600_000, 3_600_000, 86_400_000];
// These read on both a light and a dark ground.
const [TEXT, GRID] = ["#7c8598", "#8892a626"];
const FONT = '11px "Inter Variable", system-ui, sans-serif';
const clock = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const calendar = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** Each bar is drawn from zero to its running total, the tallest first. */
function stacked({ times, series }: ChartProps) {
  let below = times.map(() => 0);
  const layers = series.map((it) => ({
    ...it,
    values: it.shape === "bars" ? (below = below.map((total, index) => total + (it.values[index] ?? 0))) : it.values,
  }));
  return [...layers.filter((it) => it.shape === "bars").reverse(), ...layers.filter((it) => it.shape !== "bars")];
}

function styleOf({ shape, colour }: Series): uPlot.Series {
  if (shape !== "bars")
    return {
      stroke: colour,
      width: 1.75,
      fill: shape === "area" ? `${colour}26` : "",
      points: { show: false, filter: alone },
    };
  return { fill: colour, width: 0, paths: uPlot.paths.bars!({ size: [0.7, 14] }), points: { show: false } };
}

/** A point with no neighbour has no line, so it gets a dot. */
function alone(plot: uPlot, series: number): number[] {
  const values = plot.data[series]!;
  return [...values.keys()].filter((at) => values[at] != null && values[at - 1] == null && values[at + 1] == null);
}

function optionsOf(props: ChartProps, width: number, point: (index: number | null) => void): uPlot.Options {
  const margin = (props.times[1]! - props.times[0]!) / 2;
  const axis = { stroke: TEXT, font: FONT, ticks: { show: false } };
  const tick = (step: number) => (time: number) => (step >= 86_400 ? calendar : clock).format(time * 1000);
  return {
    width,
    height: HEIGHT,
    padding: [10, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false }, sync: { key: "history" } },
    scales: {
      x: { range: (_plot, first, last) => [first - margin, last + margin] },
      y: props.isLogarithmic
        ? { distr: 4, range: (_plot, _least, most) => [0, Math.max(most ?? 0, 100) * 2] }
        : { range: (_plot, _least, most) => [0, Math.max(most ?? 0, 4) * 1.08] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 80,
        grid: { show: false },
        values: (_plot, times, _axis, _space, step) => times.map(tick(step)),
      },
      {
        ...axis,
        size: 54,
        space: 30,
        grid: { stroke: GRID, width: 1 },
        values: (_plot, values) => values.map(props.format),
        ...(props.isLogarithmic && {
          splits: (_plot, _axis, _least, most) => DURATION_TICKS.filter((it) => it <= most),
          filter: (_plot, ticks) => ticks,
        }),
      },
    ],
    series: [{}, ...stacked(props).map(styleOf)],
    hooks: { setCursor: [(plot) => point(plot.cursor.idx ?? null)] },
  };
}

export function Chart(props: ChartProps) {
  const { title, note, times, series, format } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [pointed, setPointed] = useState<number | null>(null);
  const data = (): uPlot.AlignedData => [times, ...stacked(props).map((it) => it.values)];

  useLayoutEffect(() => {
    const element = box.current!;
    const drawn = (plot.current = new uPlot(optionsOf(props, element.clientWidth, setPointed), data(), element));
    const observer = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => (observer.disconnect(), drawn.destroy());
  }, [JSON.stringify(series.map((it) => it.label))]);
  useLayoutEffect(() => plot.current?.setData(data()), [series]);

  return (
    <Card title={title} aside={pointed === null ? note : dateTime(times[pointed]! * 1000)}>
      <div class="chart" ref={box} role="img" aria-label={`${title}, ${note}. The figures follow.`} />
      <ul class="legend">
        {series.map(({ label, colour, values, summary }) => {
          const value = (pointed === null ? summary : values[pointed]) ?? null;
          return (
            <li key={label}>
              <i style={{ background: colour }} />
              <span>{label}</span>
              <strong>{value === null ? "–" : format(value)}</strong>
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
