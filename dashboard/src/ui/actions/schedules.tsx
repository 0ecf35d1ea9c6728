import { History, Pause, Pencil, Play, Trash2, Zap } from "lucide-preact";
import { useMay } from "../access.js";
import { call, type Reads, useRead } from "../api.js";
import { Button } from "../components/basics.js";
import { ask, type Field, type Typed } from "../components/form.js";
import { perform } from "../components/overlays.js";
import { inWords } from "../cron-words.js";
import { counted, dateTime, sentence, zone } from "../format.js";
import { href, navigate, type Params } from "../router.js";

type Schedule = Reads["schedule"];

function Ticks({ query, children }: { query: Params; children: (ticks: Reads["ticks"]) => string }) {
  const { data, failure } = useRead("ticks", query, Infinity);
  return <p class="preview">{failure ? sentence(failure.message) : data && children(data)}</p>;
}

const previewOf = ({ cron, time_zone }: Typed) =>
  cron ? (
    <Ticks query={{ cron, time_zone }}>
      {({ first }) => `${inWords(cron)}. Next: ${first.slice(0, 2).map(dateTime).join(", then ")}.`}
    </Ticks>
  ) : (
    <p class="preview">The expression is shown here in words.</p>
  );

function fieldsOf(kind: string, it?: Schedule): Field[] {
  const target: Field[] = [
    { name: "queue", value: it?.queue, isRequired: true },
    kind === "workflow"
      ? { name: "workflow", value: it?.workflow, isRequired: true }
      : { name: "name", label: "Job name", value: it?.name, example: "the schedule's" },
    ...(it?.is_payload_large ? [] : [{ name: "payload", type: "json" as const, value: it?.payload }]),
  ];
  return [
    { name: "cron", label: "Expression", value: it?.cron, example: "30 2 * * *", isRequired: true },
    { name: "time_zone", value: it?.time_zone ?? zone, isRequired: true },
    ...(kind === "SQL"
      ? [{ name: "sql", label: "SQL", type: "code" as const, value: it?.sql, isRequired: true }]
      : target),
    { name: "catch_up", label: "Missed ticks to run", type: ["one", "none", "all"], value: it?.catch_up },
    {
      name: "overlap",
      label: "While a run is unfinished",
      type: kind === "SQL" ? ["skip", "allow"] : ["allow", "skip"],
      value: it?.overlap,
    },
  ];
}

export function createSchedule(): void {
  ask("New schedule", {
    fields: ({ kind = "job" }) => [
      { name: "schedule", label: "Name", isRequired: true },
      { name: "kind", label: "Each tick starts", type: ["job", "workflow", "SQL"] },
      ...fieldsOf(kind),
    ],
    preview: previewOf,
    verb: "Create",
    async submit(args) {
      await call("schedule_create", { ...args, kind: undefined });
      navigate(href("schedule", { name: String(args.schedule) }));
      return "Schedule created";
    },
  });
}

export function ScheduleActions({ it }: { it: Schedule }) {
  const { schedule, paused, cron, time_zone } = it;
  const edit = () =>
    ask(`Edit ${schedule}`, {
      fields: fieldsOf(it.sql ? "SQL" : it.workflow ? "workflow" : "job", it),
      preview: previewOf,
      verb: "Save",
      async submit(args, edited) {
        const emptied: Record<string, string> = { payload: "{}", name: schedule };
        await call("schedule_update", {
          schedule,
          ...Object.fromEntries(edited.map((name) => [name, args[name] ?? emptied[name]])),
        });
        return "Schedule saved";
      },
    });
  const backfill = () =>
    ask(`Backfill ${schedule}`, {
      text: `Runs the past ticks between two times, given in ${zone}.`,
      fields: [
        { name: "since", label: "From", type: "time", isRequired: true },
        { name: "until", label: "Up to", type: "time", isRequired: true },
      ],
      preview: ({ since, until }) =>
        since &&
        until && (
          <Ticks query={{ cron, time_zone, since: new Date(since).toJSON(), until: new Date(until).toJSON() }}>
            {({ count, hasMore }) =>
              `That is ${hasMore ? "at least " : ""}${counted(count, "tick")}. Pausing the schedule stops a backfill.`
            }
          </Ticks>
        ),
      verb: "Backfill",
      submit: async (args) =>
        `${counted(Number(await call("schedule_backfill", { schedule, ...args })), "run")} started`,
    });
  const remove = () =>
    ask("Delete 1 schedule?", {
      text: `${schedule} fires no more. What it has started stays.`,
      verb: "Delete schedule",
      isDestructive: true,
      submit: async () => (
        await call("schedule_delete", { schedule }),
        navigate(href("schedules")),
        "Schedule deleted"
      ),
    });
  const toggle = async () => (
    await call(paused ? "schedule_resume" : "schedule_pause", { schedule }),
    `${schedule} ${paused ? "resumed" : "paused"}`
  );
  const trigger = async () => (await call("schedule_trigger", { schedule }), "Run started");
  if (!useMay()("admin", it.queue)) return null;
  return (
    <>
      <Button icon={Zap} onClick={() => perform(trigger)}>
        Run now
      </Button>
      <Button icon={paused ? Play : Pause} onClick={() => perform(toggle)}>
        {paused ? "Resume" : "Pause"}
      </Button>
      <Button icon={Pencil} onClick={edit}>
        Edit
      </Button>
      <Button icon={History} onClick={backfill}>
        Backfill
      </Button>
      <Button icon={Trash2} onClick={remove}>
        Delete
      </Button>
    </>
  );
}
