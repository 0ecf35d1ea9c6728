import { LifeBuoy } from "lucide-preact";
import { useMay } from "../access.js";
import { call, type Reads, useRead } from "../api.js";
import { Badge, Button, Card, Header, None, Time } from "../components/basics.js";
import { ask } from "../components/form.js";
import { Search } from "../components/search.js";
import { Empty, Loaded } from "../components/states.js";
import { Pager, Table } from "../components/table.js";
import { counted, sum } from "../format.js";
import { href, useParams } from "../router.js";

type Worker = Reads["workers"][number];

const MOST_SHOWN = 200;

function Holdings({ worker, holds, busy_in }: Worker) {
  if (busy_in.length === 0) return <span class="muted">Nothing</span>;
  if (!holds) return <>Work in {busy_in.join(", ")}</>;
  return (
    <>
      {holds.map(({ queue, kind, count }) => (
        <div key={`${kind} ${queue}`}>
          <a
            href={
              kind === "job"
                ? href("jobs", { queue, worker, state: "processing" })
                : href("workflows", { queue, worker, status: "running" })
            }
          >
            {counted(count, kind)} in {queue}
          </a>
        </div>
      ))}
    </>
  );
}

function recover({ worker, state, holds }: Worker): void {
  ask(`Recover ${worker}?`, {
    text: `This ends ${counted(sum(holds?.map((it) => it.count) ?? []), "lease")} now, so that other workers take the work. ${
      state === "alive" ? "This worker is alive, so some of it may run twice." : "The attempts stay spent."
    }`,
    verb: "Recover",
    isDestructive: true,
    submit: async () => `${counted(Number(await call("worker_recover", { workers: [worker] })), "lease")} ended`,
  });
}

export function WorkersScreen() {
  const { search = "" } = useParams();
  const may = useMay();
  const reading = useRead("workers");
  const mayRecover = ({ busy_in }: Worker) => busy_in.length > 0 && busy_in.every((queue) => may("admin", queue));
  return (
    <>
      <Header title="Workers" />
      <Search fields={[["search", "Find a worker"]]} />
      <Loaded from={reading}>
        {(all) => {
          const workers = all.filter((it) =>
            [it.worker, it.app_version, ...it.queues].join(" ").toLowerCase().includes(search.toLowerCase()),
          );
          return (
            <Card>
              <Table
                label="Workers"
                rows={workers.slice(0, MOST_SHOWN)}
                keyOf={(it) => it.worker}
                epoch={reading.epoch + search}
                columns={[
                  {
                    label: "Worker",
                    cell: (it) => (
                      <>
                        <div>
                          <strong>{it.worker}</strong>
                        </div>
                        <div class="muted detail" title={it.queues.join(", ")}>
                          {it.queues.join(", ")}
                        </div>
                      </>
                    ),
                  },
                  { label: "Status", width: 8.5, cell: (it) => <Badge status={it.state} /> },
                  {
                    label: "Version",
                    width: 10,
                    cell: (it) => (
                      <>
                        <div>{[it.app, it.app_version].join(" ").trim() || <None />}</div>
                        <div class="muted detail">{it.sdk}</div>
                      </>
                    ),
                  },
                  { label: "Holds", cell: Holdings },
                  { label: "Last seen", width: 7.5, isNumber: true, cell: (it) => <Time at={it.last_seen} /> },
                  may("admin") && {
                    label: "Actions",
                    width: 8,
                    isNumber: true,
                    cell: (it) =>
                      mayRecover(it) && (
                        <Button kind="small" icon={LifeBuoy} onClick={() => recover(it)}>
                          Recover
                        </Button>
                      ),
                  },
                ]}
                empty={
                  <Empty title={search ? "No worker matches" : "No workers"}>
                    A worker appears here when it registers or holds a job.
                  </Empty>
                }
                footer={
                  <Pager note={workers.length > MOST_SHOWN && "There are more. Search to find one."} links={[]} />
                }
              />
            </Card>
          );
        }}
      </Loaded>
    </>
  );
}
