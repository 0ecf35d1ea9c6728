import { Ban, RotateCcw } from "lucide-preact";
import { useMay } from "../access.js";
import { retryAll } from "../actions/jobs.js";
import { call, type Reads, useRead } from "../api.js";
import { Badge, Button, Card, Count, Facts, Header, JobLink, Meter, Tile, Time } from "../components/basics.js";
import { ask } from "../components/form.js";
import { Search } from "../components/search.js";
import { Empty, Loaded } from "../components/states.js";
import { Pager, Table } from "../components/table.js";
import { counted, number } from "../format.js";
import { here, href, useParams } from "../router.js";

type Batch = Reads["batches"]["rows"][number];

function statusOf({ sealed, unfinished, succeeded, failed, cancelled }: Batch): string {
  if (!sealed) return "open";
  return unfinished > 0
    ? "running"
    : cancelled > 0
      ? "cancelled"
      : failed === 0
        ? "succeeded"
        : succeeded > 0
          ? "partly failed"
          : "failed";
}

function Progress({ total, unfinished, succeeded, failed, cancelled }: Batch) {
  const label = `${number(total - unfinished)} of ${number(total)}`;
  return (
    <span class="progress">
      <Meter
        label={`${label} finished`}
        total={total}
        parts={[
          ["good", succeeded],
          ["bad", failed],
          ["plain", cancelled],
        ]}
      />
      <span class="muted">{label}</span>
    </span>
  );
}

export function BatchesScreen() {
  const { search, page: pageText } = useParams();
  const page = Number(pageText) || 0;
  const reading = useRead("batches", { search, page });
  return (
    <>
      <Header title="Batches" />
      <Search fields={[["search", "Find a batch"]]} />
      <Loaded from={reading}>
        {({ rows, hasMore }) => (
          <Card>
            <Table
              label="Batches"
              rows={rows}
              keyOf={(it) => it.batch}
              epoch={reading.epoch}
              columns={[
                { label: "Batch", cell: (it) => <a href={href("batch", { name: it.batch })}>{it.batch}</a> },
                { label: "Status", width: 8.5, cell: (it) => <Badge status={statusOf(it)} /> },
                { label: "Progress", cell: Progress },
                { label: "Succeeded", width: 7, isNumber: true, cell: (it) => <Count of={it.succeeded} /> },
                { label: "Failed", width: 5.5, isNumber: true, cell: (it) => <Count of={it.failed} tone="bad" /> },
                { label: "Created", width: 7.5, isNumber: true, cell: (it) => <Time at={it.created_at} /> },
              ]}
              empty={
                <Empty title={search ? "No batch has such a name" : "No batches yet"}>
                  A batch tracks a set of jobs, and can run one more when they finish. Make one with batch_create.
                </Empty>
              }
              footer={
                <Pager
                  links={[
                    ["Previous", page > 0 && here({ page: page - 1 })],
                    ["Next", hasMore && here({ page: page + 1 })],
                  ]}
                />
              }
            />
          </Card>
        )}
      </Loaded>
    </>
  );
}

function Actions({ batch, queues, failed, unfinished }: Batch & { queues: string[] }) {
  const may = useMay();
  const cancel = () =>
    ask(`Cancel ${counted(unfinished, "job")}?`, {
      text: `The unfinished jobs of ${batch} will not run, and running handlers are stopped.`,
      verb: "Cancel batch",
      isDestructive: true,
      submit: async () => (await call("batch_cancel", { batch }), "Batch cancelled"),
    });
  return (
    <>
      {failed > 0 && queues.length > 0 && queues.every((queue) => may("admin", queue)) && (
        <Button icon={RotateCcw} onClick={() => retryAll(queues, { batch: JSON.stringify(batch) })}>
          Retry the failed
        </Button>
      )}
      {unfinished > 0 && may("worker") && queues.every((queue) => may("worker", queue)) && (
        <Button icon={Ban} onClick={cancel}>
          Cancel
        </Button>
      )}
    </>
  );
}

export function BatchScreen() {
  const { name = "" } = useParams();
  const reading = useRead("batch", { name });
  const { data } = reading;
  const queues = useRead("batch-queues", { name }, 30_000).data ?? [];
  return (
    <>
      <Header title={name || "Batch"} back={["Batches", href("batches")]} status={data && statusOf(data)}>
        {data && <Actions {...data} queues={queues} />}
      </Header>
      <Loaded from={reading}>
        {(it) => (
          <>
            <Card>
              <div class="padded">
                <Progress {...it} />
              </div>
            </Card>
            <div class="tiles">
              <Tile label="Unfinished" value={number(it.unfinished)} tone="busy" />
              <Tile label="Succeeded" value={number(it.succeeded)} tone="good" />
              <Tile label="Failed" value={number(it.failed)} tone="bad" />
              <Tile label="Cancelled" value={number(it.cancelled)} tone="plain" />
            </div>
            <Card title="Details">
              <Facts
                of={{
                  Created: <Time at={it.created_at} full />,
                  Finished: it.finished_at && <Time at={it.finished_at} full />,
                  Sealed: it.sealed ? "yes" : "no: jobs may still be added",
                  "Finishing job": it.finish_job_id && <JobLink id={it.finish_job_id} />,
                  "Its jobs in": queues.length > 0 && (
                    <span class="row">
                      {queues.map((queue) => (
                        <a key={queue} href={href("jobs", { queue, state: "all", batch: name })}>
                          {queue}
                        </a>
                      ))}
                    </span>
                  ),
                }}
              />
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}
