import { Ban, GitFork, Play, Rewind, Send } from "lucide-preact";
import { useMay } from "../access.js";
import { call, type Reads } from "../api.js";
import { Button } from "../components/basics.js";
import { askBulk } from "../components/bulk.js";
import { ask } from "../components/form.js";
import { perform } from "../components/overlays.js";
import { type Filter, filterText } from "../filters.js";
import { counted } from "../format.js";
import { href, navigate } from "../router.js";
import { waitsOf } from "../screens/waits.js";

type Workflow = Reads["workflow"];

export const ACTIVE = ["delayed", "enqueued", "running", "suspended"];
const RESUMABLE = ["dead", "cancelled"];

function cancel({ workflow_id, children }: Workflow): void {
  const active = children.filter((it) => ACTIVE.includes(it.status)).reduce((total, it) => total + it.count, 0);
  ask("Cancel 1 workflow?", {
    text: `${workflow_id} stops at its next step.`,
    fields: [
      { name: "graceful", type: "flag", label: "Let it clean up first" },
      ...(children.length > 0
        ? [
            {
              name: "children",
              type: "flag" as const,
              label: `Also cancel its ${active} active ${active === 1 ? "child" : "children"}, and all descendants`,
            },
          ]
        : []),
    ],
    verb: "Cancel workflow",
    isDestructive: true,
    submit: async (args) =>
      `${counted((await call<string[]>("workflow_cancel", { workflow_ids: [workflow_id], ...args })).length, "workflow")} cancelled`,
  });
}

export function sendMessage({ workflow_id, waiting_for }: Workflow): void {
  const idempotency_key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  ask("Send a message", {
    fields: [
      { name: "topic", value: waitsOf(waiting_for).find((wait) => wait.topic)?.topic },
      { name: "message", type: "json", value: "{}", isRequired: true },
    ],
    verb: "Send",
    async submit(args) {
      if (await call("workflow_send", { workflow_id, idempotency_key, ...args })) return "Message sent";
      throw new Error("the workflow has ended, so the message was not delivered");
    },
  });
}

export function WorkflowActions({ workflow }: { workflow: Workflow }) {
  const may = useMay();
  const { workflow_id, status, queue } = workflow;
  const isActive = ACTIVE.includes(status);
  const resume = async () =>
    `${counted((await call<string[]>("workflow_resume", { workflow_ids: [workflow_id] })).length, "workflow")} resumed`;
  return (
    <>
      {isActive && may("producer", queue) && (
        <Button icon={Send} onClick={() => sendMessage(workflow)}>
          Send a message
        </Button>
      )}
      {isActive && may("worker", queue) && (
        <Button icon={Ban} onClick={() => cancel(workflow)}>
          Cancel
        </Button>
      )}
      {RESUMABLE.includes(status) && may("admin", queue) && (
        <Button icon={Play} onClick={() => perform(resume)}>
          Resume
        </Button>
      )}
    </>
  );
}

export function StepActions({
  workflow,
  step,
  stepsFromHere,
}: {
  workflow: Workflow;
  step: number;
  stepsFromHere: number;
}) {
  const { workflow_id, status, queue } = workflow;
  const fork = () =>
    ask(`Fork from step ${step}`, {
      text: "A new workflow replays the steps before this one, and runs the rest afresh. This one stays as it is.",
      fields: [
        { name: "new_id", example: "made for you" },
        { name: "app_version", example: "the same" },
      ],
      verb: "Fork",
      async submit(args) {
        navigate(
          href("workflow", { id: await call<string>("workflow_fork", { workflow_id, from_step: step, ...args }) }),
        );
        return "Forked";
      },
    });
  const rewind = () =>
    ask(`Rewind to step ${step}?`, {
      text: `This discards ${counted(stepsFromHere, "recorded step")} and the outcome, and runs the workflow again from here.`,
      verb: "Rewind",
      isDestructive: true,
      submit: async () => (await call("workflow_rewind", { workflow_id, from_step: step }), `Rewound to step ${step}`),
    });
  if (!useMay()("admin", queue)) return null;
  return (
    <div class="row">
      <Button kind="small" icon={GitFork} onClick={fork}>
        Fork from here
      </Button>
      {!ACTIVE.includes(status) && (
        <Button kind="small" icon={Rewind} onClick={rewind}>
          Rewind to here
        </Button>
      )}
    </div>
  );
}

export function AllWorkflowsActions({ status, filter }: { status: string; filter: Filter }) {
  const targets = (key: string) => (now: string) => [
    { status, filter: filterText({ ...filter, [key]: JSON.stringify(now) }) },
  ];
  const cancelAll = () =>
    askBulk("Cancel all that match", {
      action: "workflow_cancel_all",
      targets: targets("created_before"),
      ...{
        noun: "workflow",
        verb: "Cancel",
        done: "cancelled",
        consequence: "Each stops at its next step.",
        isDestructive: true,
      },
    });
  const resumeAll = () =>
    askBulk("Resume all that match", {
      action: "workflow_resume_all",
      targets: targets("finished_before"),
      ...{
        noun: "workflow",
        verb: "Resume",
        done: "resumed",
        consequence: "Each goes on after its last recorded step.",
      },
    });
  if (!useMay()("admin")) return null;
  if (RESUMABLE.includes(status))
    return (
      <Button icon={Play} onClick={resumeAll}>
        Resume all
      </Button>
    );
  return status === "active" || ACTIVE.includes(status) ? (
    <Button icon={Ban} onClick={cancelAll}>
      Cancel all
    </Button>
  ) : null;
}
