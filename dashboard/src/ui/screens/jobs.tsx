import { RotateCcw } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { useMay } from "../access.js";
import { AllJobsActions, JobActions, retryAll } from "../actions/jobs.js";
import { type Reads, useRead } from "../api.js";
import { Badge, Button, Card, Header, JobLink, None, Tabs, Time } from "../components/basics.js";
import { Search } from "../components/search.js";
import { Empty, Loaded, Notice } from "../components/states.js";
import { Pager, Table } from "../components/table.js";
import { CONTAINMENT_HELP, type Filter, filterFrom, filterText } from "../filters.js";
import { bytes, number } from "../format.js";
import { here, href, navigate, useParams } from "../router.js";

type Job = Reads["jobs"]["rows"][number];
type ListProps = { queue: string; filter: Filter };

const STATES = {
  pending: "Pending",
  processing: "Running",
  dead: "Dead",
  failures: "Failures by cause",
  done: "Done",
  all: "All",
};
const OTHER_FILTERS = { cause: "Cause", batch: "Batch", worker: "Worker", consumer_group: "Group" };

export function statusOf(job: Pick<Job, "state" | "cancelled" | "is_waiting" | "run_at" | "attempts">): string {
  if (job.cancelled) return "cancelled";
  if (job.state !== "pending") return job.state === "processing" ? "running" : job.state;
  if (job.is_waiting) return "waiting";
  if (job.run_at && Date.parse(job.run_at) <= Date.now()) return "ready";
  return job.attempts > 0 ? "retrying" : "delayed";
}

const Summary = ({ name, payload, payload_bytes, last_error }: Job) => (
  <>
    <div>
      {name && <strong>{name} </strong>}
      <code class="muted">{payload ?? `(${bytes(payload_bytes)})`}</code>
    </div>
    {last_error && <div class="toned bad detail">{last_error}</div>}
  </>
);

function JobList({ queue, filter, state }: ListProps & { state: string | undefined }) {
  const { after } = useParams();
  const may = useMay();
  const reading = useRead("jobs", { queue, state, filter: filterText(filter), after });
  const toolbar = (selected: Job[]) => (
    <>
      <span class="muted">
        {selected.length > 0 ? `${selected.length} selected` : "Select jobs, or act on all that match"}
      </span>
      <div class="row">
        {selected.length > 0 ? (
          <JobActions queue={queue} jobs={selected} />
        ) : (
          may("admin", queue) && <AllJobsActions {...{ queue, state, filter }} />
        )}
      </div>
    </>
  );
  return (
    <Loaded from={reading}>
      {({ rows, next, isPartial }) => (
        <Card>
          <Table
            label="Jobs"
            rows={rows}
            keyOf={(job) => `${job.id} ${job.consumer_group ?? ""}`.trim()}
            epoch={reading.epoch}
            toolbar={may("worker", queue) && toolbar}
            columns={[
              {
                label: "Job",
                width: Math.max(6, (rows[0]?.id.length ?? 0) * 0.6 + 3),
                cell: ({ id, consumer_group: group }) => <a href={href("job", { id, group })}>#{id}</a>,
              },
              { label: "Name and payload", cell: Summary },
              rows.some((job) => job.consumer_group) && { label: "Group", width: 7, cell: (job) => job.consumer_group },
              { label: "Status", width: 7, cell: (job) => <Badge status={statusOf(job)} /> },
              { label: "Tenant", width: 7, cell: (job) => job.partition_key ?? <None /> },
              { label: "Priority", width: 5, isNumber: true, cell: (job) => job.priority },
              { label: "Tries", width: 4.5, isNumber: true, cell: (job) => `${job.attempts} / ${job.max_attempts}` },
              {
                label: { pending: "Due", processing: "Started", dead: "Died", done: "Finished" }[state ?? ""] ?? "When",
                width: 7.5,
                isNumber: true,
                cell: (job) => <Time at={job.state === "pending" ? job.run_at : (job.finished_at ?? job.claimed_at)} />,
              },
            ]}
            empty={
              isPartial ? (
                <Empty title="No match so far" />
              ) : Object.keys(filter).length > 0 ? (
                <Empty title="No job matches">Names and tenants must match exactly. Try the tab All.</Empty>
              ) : (
                <Empty title={`No ${state === "processing" ? "running" : (state ?? "")} jobs in ${queue}`}>
                  {state === "done" &&
                    "A job that succeeds is deleted, unless it has a result or the queue sets done_retention."}
                </Empty>
              )
            }
            footer={
              <Pager
                note={isPartial && "The queue is large, and only a part of it has been searched."}
                links={[
                  ["First page", after && here({ after: null })],
                  [isPartial ? "Search on" : "Next", next && here({ after: next })],
                ]}
              />
            }
          />
        </Card>
      )}
    </Loaded>
  );
}

function Failures({ queue, filter }: ListProps) {
  const reading = useRead("failures", { queue, filter: filterText(filter) }, 5000);
  const isAdmin = useMay()("admin", queue);
  const retry = ({ name, cause }: Reads["failures"]["causes"][number]) =>
    retryAll([queue], { ...filter, name: JSON.stringify(name ?? ""), cause: JSON.stringify(cause) });
  return (
    <Loaded from={reading}>
      {({ causes, isPartial }) => (
        <Card>
          <Table
            label="Failures by cause"
            rows={causes}
            keyOf={(it) => JSON.stringify([it.name, it.cause])}
            epoch={reading.epoch}
            columns={[
              {
                label: "Cause",
                cell: ({ name, cause }) => (
                  <a class="wrapped" href={here({ state: "dead", name, cause })}>
                    {cause || "No error was given"}
                  </a>
                ),
              },
              { label: "Name", width: 11, cell: (it) => it.name ?? <None /> },
              { label: "Jobs", width: 5.5, isNumber: true, cell: (it) => number(it.jobs) },
              { label: "First", width: 7.5, isNumber: true, cell: (it) => <Time at={it.first_at} /> },
              { label: "Last", width: 7.5, isNumber: true, cell: (it) => <Time at={it.last_at} /> },
              { label: "Example", width: 7, isNumber: true, cell: (it) => <JobLink id={it.last_id} /> },
              isAdmin && {
                label: "Actions",
                width: 7,
                isNumber: true,
                cell: (it) => (
                  <Button kind="small" icon={RotateCcw} onClick={() => retry(it)}>
                    Retry
                  </Button>
                ),
              },
            ]}
            empty={
              <Empty title={`No dead jobs in ${queue}`}>
                Jobs that use up their attempts are grouped here by their error.
              </Empty>
            }
            footer={
              <Pager
                note={isPartial && "These are the latest 20,000 dead jobs. Retry reaches all of a cause."}
                links={[]}
              />
            }
          />
        </Card>
      )}
    </Loaded>
  );
}

export function JobsScreen() {
  const params = useParams();
  const { queue, state = "pending" } = params;
  const may = useMay();
  const reading = useRead("queues", {}, 30_000);
  const queues = reading.data?.filter((it) => may("viewer", it.queue)) ?? [];
  const names = queues.map((it) => it.queue);
  const first = (queues.find((it) => it.has_jobs) ?? queues[0])?.queue;
  const filter = filterFrom(params, ["name", "partition_key", "error", ...Object.keys(OTHER_FILTERS)], ["payload"]);
  useEffect(() => {
    if (!queue && first) navigate(here({ queue: first }), { replace: true });
  }, [queue, first]);

  if (!queue) {
    return (
      <>
        <Header title="Jobs" />
        <Loaded from={reading}>
          {() =>
            !first && (
              <Card>
                <Empty title="No jobs yet">They appear here once a queue has one.</Empty>
              </Card>
            )
          }
        </Loaded>
      </>
    );
  }
  return (
    <>
      <Header title="Jobs" />
      <div class="section-head">
        <label class="beside">
          <span>Queue</span>
          <select value={queue} onChange={(event) => navigate(here({ queue: event.currentTarget.value, after: null }))}>
            {(names.includes(queue) ? names : [queue, ...names]).map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        </label>
        <Tabs
          label="State"
          tabs={Object.entries(STATES).map(([name, label]) => [
            label,
            here({ state: name, after: null }),
            name === state,
          ])}
        />
      </div>
      <Search
        fields={[
          ["id", "Id", "in any queue"],
          ["name", "Name"],
          ["partition_key", "Tenant"],
          ["error", "Error", "contains"],
          ["payload", "Payload", "user.id = 42"],
        ]}
        others={OTHER_FILTERS}
        open={(id) => href("job", { id: id.replace(/^#/, "") })}
      />
      {!filter ? (
        <Notice tone="warn" title="That payload search is not understood">
          {CONTAINMENT_HELP}
        </Notice>
      ) : state === "failures" ? (
        <Failures queue={queue} filter={filter} />
      ) : (
        <JobList queue={queue} filter={filter} state={state === "all" ? undefined : state} />
      )}
    </>
  );
}
