import { Pause, Play, Plus, Settings2, Trash2 } from "lucide-preact";
import { useMay } from "../access.js";
import { call, type Reads } from "../api.js";
import { Button } from "../components/basics.js";
import { ask, editsOf, type Field } from "../components/form.js";
import { closeDialog, openDialog, perform } from "../components/overlays.js";
import { deleteAll } from "./jobs.js";

type Settings = Reads["queue"]["settings"];
type Tenant = Reads["queue"]["tenants"][number];

export const SETTINGS: (Field & { name: keyof Settings })[] = [
  { name: "max_attempts", type: "integer", heading: "Attempts" },
  { name: "timeout", type: "interval", example: "none" },
  { name: "lease_duration", type: "interval" },
  { name: "backoff_base", type: "interval" },
  { name: "backoff_max", type: "interval" },
  { name: "on_exhausted", type: ["dead", "drop", "forward"] },
  { name: "dead_letter_queue" },
  { name: "concurrency", type: "integer", heading: "Limits", example: "no limit" },
  { name: "worker_concurrency", type: "integer", example: "no limit" },
  { name: "rate_limit", type: "integer", example: "no limit" },
  { name: "rate_period", type: "interval" },
  { name: "partition_concurrency", type: "integer", heading: "Each tenant (partition)", example: "no limit" },
  { name: "partition_worker_concurrency", type: "integer", example: "no limit" },
  { name: "partition_rate_limit", type: "integer", example: "no limit" },
  { name: "partition_rate_period", type: "interval" },
  { name: "fair", type: "flag" },
  { name: "ordered", type: "flag" },
  { name: "done_retention", type: "interval", heading: "Keeping" },
  { name: "dead_retention", type: "interval", example: "for ever" },
  { name: "workflow_retention", type: "interval", example: "for ever" },
];

export function enqueue(queue?: string): void {
  ask(queue ? `Enqueue a job on ${queue}` : "Enqueue a job", {
    fields: [
      ...(queue ? [] : [{ name: "queue", isRequired: true }]),
      { name: "name", example: "which task runs it" },
      { name: "partition_key", label: "Tenant" },
      { name: "priority", type: "integer", example: "0" },
      { name: "delay", type: "interval", example: "10 minutes" },
      { name: "payload", type: "json", value: "{}", isRequired: true },
    ],
    verb: "Enqueue",
    submit: async (args) => `Job #${await call("queue_enqueue", { queue, ...args })} enqueued`,
  });
}

export function PauseButton({ queue, tenant, isPaused }: { queue: string; tenant?: string; isPaused: boolean }) {
  async function toggle() {
    await call(isPaused ? "queue_resume" : "queue_pause", { queue, partition_key: tenant });
    return `${tenant ?? queue} ${isPaused ? "resumed" : "paused"}`;
  }
  return (
    <Button
      icon={isPaused ? Play : Pause}
      kind={tenant === undefined ? undefined : "small"}
      onClick={() => perform(toggle)}
    >
      {isPaused ? "Resume" : "Pause"}
    </Button>
  );
}

export function configureTenant(queue: string, tenant?: Tenant): void {
  const limits = [
    { name: "weight", type: "integer", example: "1" },
    { name: "concurrency", type: "integer", example: "the queue's" },
    { name: "rate_limit", type: "integer", example: "the queue's" },
    { name: "rate_period", type: "interval", example: "1 minute" },
  ] as const;
  ask(tenant ? `The tier of ${tenant.partition_key}` : "Give a tenant a tier", {
    text: "These take the place of the queue's limits for each tenant. A weight counts on a fair queue.",
    fields: [
      ...(tenant ? [] : [{ name: "partition_key", label: "Tenant", isRequired: true }]),
      ...limits.map((field) => ({ ...field, value: tenant?.[field.name] })),
    ],
    verb: "Save",
    async submit(args, edited) {
      await call("partition_configure", { queue, partition_key: tenant?.partition_key, ...editsOf(args, edited) });
      return "Tier saved";
    },
  });
}

function configure(settings: Settings): void {
  ask(`Configure ${settings.queue}`, {
    text: "Empty a field to restore its default. Limits hold from the next claim; the rest reaches new jobs.",
    fields: SETTINGS.map((field) => ({ ...field, value: settings[field.name] as Field["value"] })),
    verb: "Save",
    async submit(args, edited) {
      await call("queue_configure", { queue: settings.queue, ...editsOf(args, edited) });
      return "Settings saved";
    },
  });
}

function purge(queue: string): void {
  const choice = (label: string, states: string[]) => (
    <Button onClick={() => deleteAll(`Purge ${queue}: ${label.toLowerCase()}`, queue, states, {})}>{label}</Button>
  );
  openDialog(
    `Purge ${queue}`,
    <div>
      <p>Which jobs? They are counted, and you are asked again before any is deleted.</p>
      <footer>
        <Button onClick={closeDialog}>Close</Button>
        {choice("Pending jobs", ["pending"])}
        {choice("Dead jobs", ["dead"])}
        {choice("All jobs", ["pending", "processing", "dead", "done"])}
      </footer>
    </div>,
  );
}

export function QueueActions({ settings }: { settings: Settings }) {
  const may = useMay();
  const { queue } = settings;
  return (
    <>
      {may("admin", queue) && (
        <>
          <PauseButton queue={queue} isPaused={settings.paused === true} />
          <Button icon={Settings2} onClick={() => configure(settings)}>
            Configure
          </Button>
          <Button icon={Trash2} onClick={() => purge(queue)}>
            Purge
          </Button>
        </>
      )}
      {may("producer", queue) && (
        <Button icon={Plus} kind="primary" onClick={() => enqueue(queue)}>
          Enqueue
        </Button>
      )}
    </>
  );
}
