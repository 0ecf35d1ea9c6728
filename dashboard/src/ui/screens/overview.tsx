import { useMay } from "../access.js";
import { type Reads, useRead } from "../api.js";
import { Header, Tile } from "../components/basics.js";
import { explain } from "../components/explanation.js";
import { HistoryCharts } from "../components/history.js";
import { Loaded, Notice } from "../components/states.js";
import { counted, duration, labelOf, number, sentence } from "../format.js";
import { href } from "../router.js";

type Overview = Reads["overview"];

const open = (label: string, url: string) => (
  <a class="button small" href={url}>
    {label}
  </a>
);

function Attention({ checks, stuck, failing }: Overview) {
  const may = useMay();
  // The queues themselves say these better.
  const isCovered = (name: string) =>
    (name === "unattended_queues" && stuck.length > 0) || (name === "dead_jobs" && failing.length > 0);
  const faults = (checks ?? []).filter((check) => !check.ok && !isCovered(check.check_name));
  const unnamed = (stuck[0]?.total ?? 0) - stuck.length + (failing[0]?.total ?? 0) - failing.length;
  const byName = <T extends { queue: string }>(rows: T[]) => rows.toSorted((a, b) => a.queue.localeCompare(b.queue));
  return (
    <section class="attention paired" aria-label="What needs attention">
      {faults.map(({ check_name, detail, hint }) => (
        <Notice key={check_name} tone="bad" title={`${labelOf(check_name)}: ${detail}`}>
          {hint}
        </Notice>
      ))}
      {byName(stuck).map((it) => {
        const name = it.consumer_group ? `${it.queue} (${it.consumer_group})` : it.queue;
        const state = it.reason === "paused" ? "is paused" : it.processing > 0 ? "is behind" : "is stuck";
        return (
          <Notice
            key={`${name} ${it.kind}`}
            tone={state === "is stuck" ? "bad" : "warn"}
            title={`${name} ${state}: ${counted(it.ready, it.kind)} waiting, for up to ${duration(it.age)}`}
            action={open("Open", href("queue", { name: it.queue }))}
          >
            {explain(it, it.processing)}
          </Notice>
        );
      })}
      {byName(failing).map(({ queue, acked, retried, dead, failed }) => {
        const lost =
          dead + failed > 0 ? `${number(dead + failed)} failed for good` : `${counted(retried, "attempt")} failed`;
        const url =
          dead > 0
            ? href("jobs", { queue, state: "failures" })
            : failed > 0
              ? href("workflows", { queue, status: "failed" })
              : href("jobs", { queue });
        return (
          <Notice
            key={queue}
            tone={dead + failed > acked / 10 || retried > acked ? "bad" : "warn"}
            title={`${queue} has failures: ${lost}`}
            action={may("viewer", queue) ? open("See why", url) : open("Open", href("queue", { name: queue }))}
          >
            In the last 15 minutes, while {number(acked)} succeeded.
          </Notice>
        );
      })}
      {unnamed > 0 && (
        <Notice
          tone="plain"
          title={sentence(`${number(unnamed)} more are stuck or failing`)}
          action={open("All queues", href("queues", { sort: "oldest" }))}
        />
      )}
      {faults.length + stuck.length + failing.length === 0 && (
        <Notice tone="good" title="Nothing needs attention">
          No queue is stuck or failing{checks?.length ? `, and all ${checks.length} health checks pass` : ""}.
        </Notice>
      )}
    </section>
  );
}

export function OverviewScreen() {
  const reading = useRead("overview", {}, 3000);
  return (
    <>
      <Header title="Overview" />
      <Loaded from={reading}>
        {(overview) => {
          const { ready, processing, delayed, dead, oldest_ready_age, workers } = overview.totals;
          const queues = (sort: string) => href("queues", { sort });
          return (
            <>
              <Attention {...overview} />
              <div class="tiles">
                <Tile label="Ready" value={number(ready)} tone="plain" url={queues("ready")} />
                <Tile label="Running" value={number(processing)} tone="busy" url={queues("running")} />
                <Tile label="Delayed" value={number(delayed)} tone="calm" url={queues("delayed")} />
                <Tile label="Dead" value={number(dead)} tone="bad" url={queues("dead")} />
                <Tile
                  label="Longest wait"
                  value={oldest_ready_age === null ? "–" : duration(oldest_ready_age)}
                  tone="warn"
                  url={queues("oldest")}
                />
                <Tile label="Workers" value={number(workers)} tone="good" url={href("workers")} />
              </div>
              <HistoryCharts />
            </>
          );
        }}
      </Loaded>
    </>
  );
}
