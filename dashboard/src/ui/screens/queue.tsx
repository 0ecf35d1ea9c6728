import { Pencil, Plus } from "lucide-preact";
import { useMay } from "../access.js";
import { configureTenant, PauseButton, QueueActions, SETTINGS } from "../actions/queues.js";
import { type Reads, useRead } from "../api.js";
import { Badge, Button, Card, Count, Facts, Header, None, Tile, Time } from "../components/basics.js";
import { explain } from "../components/explanation.js";
import { HistoryCharts } from "../components/history.js";
import { Search } from "../components/search.js";
import { Empty, Loaded, Notice } from "../components/states.js";
import { Pager, Table } from "../components/table.js";
import { counted, duration, interval, labelOf, number, sum } from "../format.js";
import { href, useParams } from "../router.js";

type Queue = Reads["queue"];
type Props = { it: Queue; epoch?: string | undefined };

const SHORT_WAIT = 10_000;

function WhyNothingRuns({ it: { explanations, counts, settings, workers } }: Props) {
  const lanes = explanations.filter(
    (lane) => lane.reason !== "empty" && (lane.kind === "job" || counts.some((it) => it.kind === "workflow")),
  );
  const isAttended = workers > 0 || Boolean(settings.active_workers?.length);
  const notices = lanes.flatMap((lane) => {
    const waited =
      counts.find((it) => it.kind === lane.kind && it.consumer_group === lane.consumer_group)?.oldest_ready_age ?? 0;
    if (isAttended && (lane.reason === "not_due" || (lane.reason === "ready" && waited < SHORT_WAIT))) return [];
    const what = `${lane.kind}s${lane.consumer_group ? ` of ${lane.consumer_group}` : ""}`;
    const title = settings.active_workers?.length ? `Why ${what} are waiting` : `Why no ${what} run`;
    return (
      <Notice key={what} tone={lane.reason === "not_due" ? "plain" : "warn"} title={title}>
        {explain(lane, settings.active_workers?.length ?? 0)}
      </Notice>
    );
  });
  return (
    <section class="attention" aria-label="Why nothing runs">
      {notices}
      {notices.length === 0 && (
        <Notice
          tone={isAttended ? "good" : "plain"}
          title={isAttended ? "Nothing is held back" : "There is nothing to run"}
        >
          {workers > 0
            ? `Served by ${counted(workers, "registered worker")}.`
            : "No worker has registered for this queue."}
        </Notice>
      )}
    </section>
  );
}

function Tiles({ it: { counts, settings } }: Props) {
  const { queue } = settings;
  const mayList = useMay()("viewer", queue);
  const total = (name: "ready" | "processing" | "delayed" | "dead" | "done") =>
    number(sum(counts.map((it) => it[name])));
  const isOfWorkflows =
    counts.some((it) => it.kind === "workflow") &&
    counts.every((it) => it.kind === "workflow" || it.ready + it.processing + it.delayed + it.dead === 0);
  const list = (state: string, status: string) =>
    mayList && (isOfWorkflows ? href("workflows", { queue, status }) : href("jobs", { queue, state }));
  const oldest = Math.max(0, ...counts.map((it) => it.oldest_ready_age ?? 0));
  return (
    <div class="tiles">
      <Tile label="Ready" value={total("ready")} tone="plain" url={list("pending", "enqueued")} />
      <Tile label="Running" value={total("processing")} tone="busy" url={list("processing", "running")} />
      <Tile label="Delayed" value={total("delayed")} tone="calm" url={list("pending", "active")} />
      <Tile label="Dead" value={total("dead")} tone="bad" url={list("dead", "dead")} />
      <Tile label="Done" value={total("done")} tone="good" url={list("done", "succeeded")} />
      <Tile label="Longest wait" value={oldest > 0 ? duration(oldest) : "–"} tone="warn" />
    </div>
  );
}

function Tenants({ it: { tenants, hasMoreTenants, settings }, epoch }: Props) {
  const { queue } = settings;
  const { tenant } = useParams();
  const may = useMay();
  const isAdmin = may("admin", queue);
  const add = isAdmin && (
    <Button kind="small" icon={Plus} onClick={() => configureTenant(queue)}>
      Add a tier
    </Button>
  );
  return (
    <Card title="Tenants" aside={add}>
      {(hasMoreTenants || tenant) && <Search fields={[["tenant", "Find a tenant"]]} />}
      <Table
        label="Tenants"
        rows={tenants}
        keyOf={(it) => it.partition_key}
        epoch={epoch}
        columns={[
          {
            label: "Tenant",
            cell: ({ partition_key }) =>
              may("viewer", queue) ? (
                <a href={href("jobs", { queue, partition_key })}>{partition_key}</a>
              ) : (
                partition_key
              ),
          },
          { label: "Status", width: 7, cell: (it) => <Badge status={it.paused ? "paused" : "active"} /> },
          { label: "Weight", width: 6, isNumber: true, cell: (it) => it.weight ?? <None /> },
          { label: "Concurrency", width: 8, isNumber: true, cell: (it) => it.concurrency ?? <None /> },
          {
            label: "Rate limit",
            width: 11,
            isNumber: true,
            cell: (it) => (it.rate_limit ? `${number(it.rate_limit)} in ${interval(it.rate_period!)}` : <None />),
          },
          isAdmin && {
            label: "Actions",
            width: 13,
            isNumber: true,
            cell: (it) => (
              <span class="row">
                <PauseButton queue={queue} tenant={it.partition_key} isPaused={it.paused} />
                <Button kind="small" icon={Pencil} onClick={() => configureTenant(queue, it)}>
                  Edit
                </Button>
              </span>
            ),
          },
        ]}
        empty={
          <Empty title="No tenant has a tier or a pause">
            A tenant is a job's partition key. A tier gives it a weight or limits of its own.
          </Empty>
        }
        footer={<Pager note={hasMoreTenants && "There are more. Search to find one."} links={[]} />}
      />
    </Card>
  );
}

function Groups({ it: { settings, counts }, epoch }: Props) {
  const figure = (group: string, name: "ready" | "processing" | "dead") => (
    <Count of={counts.find((it) => it.consumer_group === group)?.[name] ?? 0} />
  );
  return (
    <Card title="Consumer groups">
      <Table
        label="Consumer groups"
        rows={settings.consumer_groups ?? []}
        keyOf={String}
        epoch={epoch}
        columns={[
          { label: "Group", cell: String },
          { label: "Ready", width: 6, isNumber: true, cell: (it) => figure(it, "ready") },
          { label: "Running", width: 6, isNumber: true, cell: (it) => figure(it, "processing") },
          { label: "Dead", width: 6, isNumber: true, cell: (it) => figure(it, "dead") },
        ]}
        empty={null}
      />
    </Card>
  );
}

function Settings({ it: { settings, topics } }: Props) {
  const shown = SETTINGS.map(({ name, type }) => {
    const value = settings[name];
    return [
      labelOf(name),
      value === true ? "yes" : type === "interval" && value !== null ? interval(value as number) : value,
    ];
  });
  return (
    <Card title="Settings">
      <Facts of={{ ...Object.fromEntries(shown), App: settings.app, Topics: topics?.join(", ") }} />
    </Card>
  );
}

export function QueueScreen() {
  const { name = "", tenant } = useParams();
  const reading = useRead("queue", { name, tenant });
  const { data, epoch } = reading;
  const countedAt = data?.counts[0]?.refreshed_at;
  return (
    <>
      <Header
        title={name || "Queue"}
        back={["Queues", href("queues")]}
        status={data?.settings.paused && "paused"}
        about={
          countedAt ? (
            <>
              Counted <Time at={countedAt} />
            </>
          ) : (
            data && "Not counted yet"
          )
        }
      >
        {data && <QueueActions settings={data.settings} />}
      </Header>
      <Loaded from={reading}>
        {(it) => (
          <>
            <WhyNothingRuns it={it} />
            <Tiles it={it} />
            <HistoryCharts queue={name} />
            <Tenants it={it} epoch={epoch} />
            {Boolean(it.settings.consumer_groups?.length) && <Groups it={it} epoch={epoch} />}
            <Settings it={it} />
          </>
        )}
      </Loaded>
    </>
  );
}
