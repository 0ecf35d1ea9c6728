import { Plus } from "lucide-preact";
import { useMay } from "../access.js";
import { createSchedule, ScheduleActions } from "../actions/schedules.js";
import { type Reads, useRead } from "../api.js";
import {
  Badge,
  Button,
  Card,
  Code,
  Facts,
  Header,
  JobLink,
  None,
  QueueLink,
  Time,
  toneOf,
  WorkflowLink,
} from "../components/basics.js";
import { Search } from "../components/search.js";
import { Empty, Loaded, Notice } from "../components/states.js";
import { Pager, Table } from "../components/table.js";
import { Json } from "../components/value.js";
import { inWords } from "../cron-words.js";
import { duration } from "../format.js";
import { href, useParams } from "../router.js";

type Listed = Reads["schedules"]["rows"][number];
type Schedule = Reads["schedule"];

const statusOf = ({ paused, last_error }: Listed | Schedule) => (paused ? "paused" : last_error ? "failed" : "active");

const When = ({ cron, time_zone }: Listed) => (
  <>
    <div title={inWords(cron)}>{inWords(cron)}</div>
    <div class="muted detail">
      <code>{cron}</code> · {time_zone}
    </div>
  </>
);

const Recent = ({ recent }: Listed) =>
  recent.length === 0 ? (
    <None />
  ) : (
    <span class="runs" role="img" aria-label={`Latest first: ${recent.join(", ")}`}>
      {recent.toReversed().map((status, index) => (
        <i key={index} class={toneOf(status)} title={status} />
      ))}
    </span>
  );

function Handlers({
  handlers,
  epoch,
}: {
  handlers: NonNullable<Reads["schedules"]["handlers"]>;
  epoch: string | undefined;
}) {
  return (
    <Card title="SQL handlers">
      <Table
        label="SQL handlers"
        rows={handlers}
        keyOf={(it) => JSON.stringify([it.queue, it.name, it.consumer_group])}
        epoch={epoch}
        columns={[
          {
            label: "Function",
            cell: (it) => (
              <>
                <div>
                  <code>{it.function}</code>
                </div>
                {it.reason && (
                  <div class="toned bad detail" title={it.reason}>
                    {it.reason}
                  </div>
                )}
              </>
            ),
          },
          { label: "Status", width: 7, cell: (it) => <Badge status={it.state} /> },
          { label: "Queue", width: 10, cell: (it) => <QueueLink name={it.queue} /> },
          { label: "Job name", width: 10, cell: (it) => it.name ?? <span class="muted">any</span> },
          { label: "Runs as", width: 8, cell: (it) => it.run_as },
          { label: "Running", width: 6, isNumber: true, cell: (it) => `${it.running ?? 0} / ${it.concurrency}` },
        ]}
        empty={
          <Empty title="No handlers">With handler_create, the server runs a queue's jobs through a SQL function.</Empty>
        }
      />
    </Card>
  );
}

export function SchedulesScreen() {
  const { search } = useParams();
  const reading = useRead("schedules", { search });
  return (
    <>
      <Header title="Schedules and handlers">
        {useMay()("admin") && (
          <Button icon={Plus} kind="primary" onClick={createSchedule}>
            New schedule
          </Button>
        )}
      </Header>
      <Search fields={[["search", "Find a schedule"]]} />
      <Loaded from={reading}>
        {({ rows, hasMore, handlers }) => (
          <>
            <Card title="Schedules">
              <Table
                label="Schedules"
                rows={rows}
                keyOf={(it) => it.schedule}
                epoch={reading.epoch}
                columns={[
                  {
                    label: "Schedule",
                    cell: (it) => (
                      <>
                        <div>
                          <a href={href("schedule", { name: it.schedule })}>{it.schedule}</a>
                        </div>
                        <div class="muted detail">
                          {it.is_sql ? "SQL" : `${it.workflow ? "Workflow" : "Job"} on ${it.queue}`}
                        </div>
                      </>
                    ),
                  },
                  { label: "When", cell: When },
                  { label: "Status", width: 7, cell: (it) => <Badge status={statusOf(it)} /> },
                  { label: "Recent runs", width: 8.5, cell: Recent },
                  { label: "Next", width: 7, isNumber: true, cell: (it) => <Time at={it.next_fire_at} /> },
                ]}
                empty={
                  <Empty title={search ? "No schedule has such a name" : "No schedules yet"}>
                    A schedule starts a job, a workflow or SQL at each tick of a cron expression.
                  </Empty>
                }
                footer={<Pager note={hasMore && "There are more. Search to find one."} links={[]} />}
              />
            </Card>
            {handlers && <Handlers handlers={handlers} epoch={reading.epoch} />}
          </>
        )}
      </Loaded>
    </>
  );
}

function Runs({ runs, epoch }: { runs: Schedule["runs"]; epoch: string | undefined }) {
  return (
    <Card title="Recent runs">
      <Table
        label="Recent runs"
        rows={runs}
        keyOf={(it) => JSON.stringify([it.scheduled_at, it.job_id, it.workflow_id, it.consumer_group])}
        epoch={epoch}
        columns={[
          { label: "Tick", width: 13, cell: (it) => <Time at={it.scheduled_at} full /> },
          { label: "Status", width: 7.5, cell: (it) => <Badge status={it.status} /> },
          {
            label: "Run",
            cell: ({ job_id, workflow_id, error }) => (
              <>
                <div>{workflow_id ? <WorkflowLink id={workflow_id} /> : job_id && <JobLink id={job_id} />}</div>
                {error && (
                  <div class="toned bad detail" title={error}>
                    {error}
                  </div>
                )}
              </>
            ),
          },
          {
            label: "Took",
            width: 5.5,
            isNumber: true,
            cell: (it) =>
              it.started_at && it.finished_at ? (
                duration(Date.parse(it.finished_at) - Date.parse(it.started_at))
              ) : (
                <None />
              ),
          },
        ]}
        empty={<Empty title="It has not run yet" />}
      />
    </Card>
  );
}

export function ScheduleScreen() {
  const { name = "" } = useParams();
  const reading = useRead("schedule", { name });
  const { data } = reading;
  return (
    <>
      <Header
        title={name || "Schedule"}
        back={["Schedules", href("schedules")]}
        status={data && statusOf(data)}
        about={data && `${inWords(data.cron)} (${data.time_zone})`}
      >
        {data && <ScheduleActions it={data} />}
      </Header>
      <Loaded from={reading}>
        {(it) => (
          <>
            {it.last_error && (
              <Notice tone="bad" title="Its last tick could not fire">
                {it.last_error}
              </Notice>
            )}
            {it.backfill_next_at && (
              <Notice tone="busy" title="A backfill is under way">
                It has reached <Time at={it.backfill_next_at} full />. Pause the schedule to stop it.
              </Notice>
            )}
            <div class="split">
              <Runs runs={it.runs} epoch={reading.epoch} />
              <div class="stack">
                <Card title="Next ticks" aside={it.paused && "if resumed"}>
                  <ol class="ticks">
                    {it.ticks.map((at) => (
                      <li key={at}>
                        <Time at={at} full />
                        <span class="muted">
                          <Time at={at} />
                        </span>
                      </li>
                    ))}
                  </ol>
                </Card>
                <Card title="Details">
                  <Facts
                    of={{
                      Expression: <code>{it.cron}</code>,
                      Queue: <QueueLink name={it.queue} />,
                      Workflow: it.workflow,
                      "Job name": it.name,
                      "Runs as": it.run_as,
                      Tenant: it.partition_key,
                      "Missed ticks": it.catch_up,
                      Overlap: it.overlap,
                    }}
                  />
                </Card>
                {it.sql ? (
                  <Card title="SQL">
                    <Code label="The statement">{it.sql}</Code>
                  </Card>
                ) : (
                  it.payload && (
                    <Card title="Payload">
                      <Json label="Payload as JSON" text={it.payload} />
                    </Card>
                  )
                )}
              </div>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
