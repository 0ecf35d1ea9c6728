import { ArrowUpDown, Ban, Play, RotateCcw, Trash2 } from "lucide-preact";
import { useMay } from "../access.js";
import { type Action, type Arguments, callEach, read } from "../api.js";
import { Button } from "../components/basics.js";
import { askBulk } from "../components/bulk.js";
import { ask } from "../components/form.js";
import { perform } from "../components/overlays.js";
import { type Filter, filterText } from "../filters.js";
import { counted, sum } from "../format.js";

interface Job {
  id: string;
  state: string;
  priority: number;
  consumer_group: string | null;
}

const RETRIED = "Each starts again with all its attempts.";
const CANCELLED = "A running handler is stopped. Cancelled jobs are kept among the dead, and can be retried.";
const DELETED = "That cannot be undone.";

async function change(action: Action, calls: Arguments[], done: string): Promise<string> {
  const count = sum((await callEach<boolean | string>(action, calls)).map(Number));
  const rest = count < calls.length ? `, and ${calls.length - count} not, having changed since or being held back` : "";
  return `${counted(count, "job")} ${done}${rest}`;
}

/** For one job, or the selected. */
export function JobActions({ queue, jobs }: { queue: string; jobs: Job[] }) {
  const may = useMay();
  const isAdmin = may("admin", queue);
  const among = (...states: string[]) => jobs.filter((job) => states.includes(job.state));
  const idsOf = (some: Job[]) => [...new Set(some.map((job) => job.id))];
  const [dead, pending, live, ended] = [
    among("dead"),
    idsOf(among("pending")),
    idsOf(among("pending", "processing")),
    idsOf(among("dead", "done")),
  ];

  const retry = () =>
    change(
      "queue_redrive",
      dead.map((job) => ({ queue, ids: [job.id], consumer_group: job.consumer_group ?? undefined })),
      "retried",
    );
  async function runNow() {
    const { now } = await read("clock");
    return change(
      "queue_update",
      pending.map((id) => ({ id, run_at: now })),
      "made due",
    );
  }
  const reprioritise = () =>
    ask(`Set the priority of ${counted(pending.length, "job")}`, {
      text: "A higher priority is claimed first.",
      fields: [{ name: "priority", type: "integer", value: jobs[0]!.priority, isRequired: true }],
      verb: "Set priority",
      submit: ({ priority }) =>
        change(
          "queue_update",
          pending.map((id) => ({ id, priority })),
          "reprioritised",
        ),
    });
  const cancel = () =>
    ask(`Cancel ${counted(live.length, "job")}?`, {
      text: CANCELLED,
      verb: `Cancel ${counted(live.length, "job")}`,
      isDestructive: true,
      submit: () =>
        change(
          "queue_cancel",
          live.map((id) => ({ id, keep: true })),
          "cancelled",
        ),
    });
  const remove = () =>
    ask(`Delete ${counted(ended.length, "job")}?`, {
      text: `${jobs[0]!.consumer_group ? "The finished copies of every consumer group go too. " : ""}${DELETED}`,
      verb: `Delete ${counted(ended.length, "job")}`,
      isDestructive: true,
      submit: () =>
        change(
          "queue_purge",
          ended.map((id) => ({ queue, ids: [id], states: ["dead", "done"] })),
          "deleted",
        ),
    });

  return (
    <>
      {isAdmin && dead.length > 0 && (
        <Button icon={RotateCcw} onClick={() => perform(retry)}>
          Retry
        </Button>
      )}
      {isAdmin && pending.length > 0 && (
        <Button icon={Play} onClick={() => perform(runNow)}>
          Run now
        </Button>
      )}
      {isAdmin && pending.length > 0 && (
        <Button icon={ArrowUpDown} onClick={reprioritise}>
          Set priority
        </Button>
      )}
      {may("worker", queue) && live.length > 0 && (
        <Button icon={Ban} onClick={cancel}>
          Cancel
        </Button>
      )}
      {isAdmin && ended.length > 0 && (
        <Button icon={Trash2} onClick={remove}>
          Delete
        </Button>
      )}
    </>
  );
}

const before = (filter: Filter, key: string, now: string) => filterText({ ...filter, [key]: JSON.stringify(now) });

export function retryAll(queues: string[], filter: Filter): void {
  askBulk("Retry all that match", {
    action: "queue_redrive_all",
    targets: (now) => queues.map((queue) => ({ queue, filter: before(filter, "finished_before", now) })),
    ...{ noun: "job", verb: "Retry", done: "retried" },
    consequence: filter.cancelled === "true" ? RETRIED : `${RETRIED} Cancelled jobs are left out.`,
  });
}

export function deleteAll(title: string, queue: string, states: string[], filter: Filter): void {
  const isEnded = states.every((state) => state === "dead" || state === "done");
  askBulk(title, {
    action: "queue_purge_all",
    targets: (now) => [{ queue, states, filter: before(filter, isEnded ? "finished_before" : "enqueued_before", now) }],
    ...{ noun: "job", verb: "Delete", done: "deleted", consequence: DELETED, isDestructive: true },
  });
}

/** For all that match the search. */
export function AllJobsActions({ queue, state, filter }: { queue: string; state: string | undefined; filter: Filter }) {
  const shows = (...states: string[]) => state === undefined || states.includes(state);
  const targets = (more: Arguments) => (now: string) => [
    { queue, filter: before(filter, "enqueued_before", now), ...more },
  ];
  const runNow = () =>
    askBulk("Run all that match now", {
      action: "queue_update_all",
      targets: targets({ run_now: true }),
      ...{
        noun: "job",
        verb: "Run",
        done: "made due",
        consequence: "Those that are due already are left out. Pauses and limits still apply.",
      },
    });
  const reprioritise = () =>
    askBulk("Set the priority of all that match", {
      action: "queue_update_all",
      targets: targets({}),
      ...{
        noun: "job",
        verb: "Reprioritise",
        done: "reprioritised",
        consequence: "A higher priority is claimed first.",
      },
      asksPriority: true,
    });
  const cancel = () =>
    askBulk("Cancel all that match", {
      action: "queue_cancel_all",
      targets: targets({ keep: true, states: state ? [state] : undefined }),
      ...{ noun: "job", verb: "Cancel", done: "cancelled", consequence: CANCELLED, isDestructive: true },
    });
  const remove = () => deleteAll("Delete all that match", queue, [state!], filter);

  return (
    <>
      {shows("dead") && (
        <Button icon={RotateCcw} onClick={() => retryAll([queue], filter)}>
          Retry all
        </Button>
      )}
      {shows("pending") && (
        <Button icon={Play} onClick={runNow}>
          Run all now
        </Button>
      )}
      {shows("pending") && (
        <Button icon={ArrowUpDown} onClick={reprioritise}>
          Reprioritise all
        </Button>
      )}
      {shows("pending", "processing") && (
        <Button icon={Ban} onClick={cancel}>
          Cancel all
        </Button>
      )}
      {state && shows("dead", "done") && (
        <Button icon={Trash2} onClick={remove}>
          Delete all
        </Button>
      )}
    </>
  );
}
