import { Plus } from "lucide-preact";
import { useMay } from "../access.js";
import { enqueue } from "../actions/queues.js";
import { type Reads, useRead } from "../api.js";
import { Badge, Button, Card, Count, Header, None, QueueLink, Tabs } from "../components/basics.js";
import { Search } from "../components/search.js";
import { Empty, Loaded } from "../components/states.js";
import { Pager, Table } from "../components/table.js";
import { capitalised, counted, duration } from "../format.js";
import { here, useParams } from "../router.js";

type Queue = Reads["queues"][number];

const PAGE_SIZE = 50;
const LONG_WAIT = 60_000;
const SORTS: Record<string, (queue: Queue) => number> = {
  name: () => 0,
  ready: (it) => it.ready,
  running: (it) => it.processing,
  delayed: (it) => it.delayed,
  dead: (it) => it.dead,
  oldest: (it) => it.oldest_ready_age ?? 0,
};

function statusOf({ paused, oldest_ready_age, ready, processing }: Queue): string {
  if (paused) return "paused";
  if ((oldest_ready_age ?? 0) > LONG_WAIT) return processing > 0 ? "behind" : "stuck";
  return ready + processing > 0 ? "active" : "idle";
}

export function QueuesScreen() {
  const { search = "", sort = "name", page: pageText } = useParams();
  const page = Number(pageText) || 0;
  const reading = useRead("queues", {}, 3000);
  const rank = SORTS[sort] ?? SORTS.name!;
  return (
    <>
      <Header title="Queues">
        {useMay()("producer") && (
          <Button icon={Plus} kind="primary" onClick={() => enqueue()}>
            Enqueue
          </Button>
        )}
      </Header>
      <div class="section-head">
        <Search fields={[["search", "Find a queue"]]} />
        <div class="row muted">
          Sort by
          <Tabs
            label="Sort by"
            tabs={Object.keys(SORTS).map((it) => [capitalised(it), here({ sort: it, page: null }), it === sort])}
          />
        </div>
      </div>
      <Loaded from={reading}>
        {(all) => {
          const queues = all
            .filter((it) => it.queue.toLowerCase().includes(search.toLowerCase()))
            .sort((a, b) => rank(b) - rank(a));
          const end = (page + 1) * PAGE_SIZE;
          return (
            <Card>
              <Table
                label="Queues"
                rows={queues.slice(end - PAGE_SIZE, end)}
                keyOf={(it) => it.queue}
                epoch={reading.epoch + here({})}
                columns={[
                  { label: "Queue", cell: (it) => <QueueLink name={it.queue} /> },
                  { label: "Status", width: 7, cell: (it) => <Badge status={statusOf(it)} /> },
                  { label: "Ready", width: 6.5, isNumber: true, cell: (it) => <Count of={it.ready} /> },
                  { label: "Running", width: 6.5, isNumber: true, cell: (it) => <Count of={it.processing} /> },
                  { label: "Delayed", width: 6.5, isNumber: true, cell: (it) => <Count of={it.delayed} /> },
                  { label: "Dead", width: 6.5, isNumber: true, cell: (it) => <Count of={it.dead} tone="bad" /> },
                  {
                    label: "Longest wait",
                    width: 8,
                    isNumber: true,
                    cell: (it) => (it.oldest_ready_age === null ? <None /> : duration(it.oldest_ready_age)),
                  },
                ]}
                empty={
                  all.length > 0 ? (
                    <Empty title="No queue has such a name" />
                  ) : (
                    <Empty title="No queues yet">
                      A queue appears with its first job: <code>SELECT capstan.queue_enqueue('emails', '{"{}"}')</code>
                    </Empty>
                  )
                }
                footer={
                  <Pager
                    note={
                      queues.length > 0 && `${counted(queues.length, "queue")}. The counts are taken every few seconds.`
                    }
                    links={[
                      ["Previous", page > 0 && here({ page: page - 1 })],
                      ["Next", end < queues.length && here({ page: page + 1 })],
                    ]}
                  />
                }
              />
            </Card>
          );
        }}
      </Loaded>
    </>
  );
}
