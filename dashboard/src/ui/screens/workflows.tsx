import { AllWorkflowsActions } from "../actions/workflows.js";
import { type Reads, useRead } from "../api.js";
import { Badge, Card, Header, None, QueueLink, Tabs, Time, WorkflowLink } from "../components/basics.js";
import { Search } from "../components/search.js";
import { Empty, Loaded, Notice } from "../components/states.js";
import { Pager, Table } from "../components/table.js";
import { CONTAINMENT_HELP, type Filter, filterFrom, filterText } from "../filters.js";
import { capitalised, duration } from "../format.js";
import { here, href, useParams } from "../router.js";
import { describeWait, waitsOf } from "./waits.js";

const STATUSES = ["all", "active", "running", "suspended", "succeeded", "failed", "dead", "cancelled"];
const OTHER_FILTERS = { parent_id: "Parent", schedule: "Schedule", worker: "Worker", partition_key: "Tenant" };

function Now({ waiting_for, error, created_at, finished_at }: Reads["workflows"]["rows"][number]) {
  const [wait] = waitsOf(waiting_for);
  if (wait) return <span class="muted">Waits for {describeWait(wait)}</span>;
  if (error)
    return (
      <span class="toned bad" title={error}>
        {error}
      </span>
    );
  return finished_at ? (
    <span class="muted">Took {duration(Date.parse(finished_at) - Date.parse(created_at))}</span>
  ) : (
    <None />
  );
}

function WorkflowList({ status, filter }: { status: string; filter: Filter }) {
  const { after } = useParams();
  const reading = useRead("workflows", { status, filter: filterText(filter), after });
  return (
    <Loaded from={reading}>
      {({ rows, next, isPartial }) => (
        <Card>
          <Table
            label="Workflows"
            rows={rows}
            keyOf={(it) => it.workflow_id}
            epoch={reading.epoch}
            columns={[
              { label: "Workflow", cell: (it) => <WorkflowLink id={it.workflow_id} /> },
              { label: "Name", width: 10, cell: (it) => it.name },
              { label: "Status", width: 8, cell: (it) => <Badge status={it.status} /> },
              { label: "Detail", cell: Now },
              { label: "Queue", width: 8, cell: (it) => <QueueLink name={it.queue} /> },
              { label: "Started", width: 7.5, isNumber: true, cell: (it) => <Time at={it.created_at} /> },
            ]}
            empty={
              status === "all" && Object.keys(filter).length === 0 ? (
                <Empty title="No workflows yet">Start one with workflow_start, or from a client package.</Empty>
              ) : (
                <Empty title={isPartial ? "No match so far" : "No workflow matches"} />
              )
            }
            footer={
              <Pager
                note={isPartial && "There are many workflows, and only a part of them has been searched."}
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

export function WorkflowsScreen() {
  const params = useParams();
  const { status = "all" } = params;
  const filter = filterFrom(params, ["name", "queue", "error", ...Object.keys(OTHER_FILTERS)], ["input", "attributes"]);
  const statuses = STATUSES.includes(status) ? STATUSES : [...STATUSES, status];
  return (
    <>
      <Header title="Workflows">{filter && <AllWorkflowsActions status={status} filter={filter} />}</Header>
      <Tabs
        label="Status"
        tabs={statuses.map((it) => [capitalised(it), here({ status: it, after: null }), it === status])}
      />
      <Search
        fields={[
          ["id", "Id"],
          ["name", "Name"],
          ["queue", "Queue"],
          ["error", "Error", "contains"],
          ["input", "Input", "order = 42"],
          ["attributes", "Attributes", "plan = pro"],
        ]}
        others={OTHER_FILTERS}
        open={(id) => href("workflow", { id })}
      />
      {filter ? (
        <WorkflowList status={status} filter={filter} />
      ) : (
        <Notice tone="warn" title="That search is not understood">
          {CONTAINMENT_HELP}
        </Notice>
      )}
    </>
  );
}
