import { ChevronRight } from "lucide-preact";
import { ACTIVE, StepActions } from "../actions/workflows.js";
import { type Reads, useRead } from "../api.js";
import { Badge, Card, Time, type Tone, toneOf, WorkflowLink } from "../components/basics.js";
import { Empty, Loaded } from "../components/states.js";
import { Pager } from "../components/table.js";
import { Value } from "../components/value.js";
import { counted, duration } from "../format.js";
import { here, useParams } from "../router.js";
import { describeWait, waitsOf } from "./waits.js";

type Workflow = Reads["workflow"];
type Step = Reads["steps"]["rows"][number];

interface Span {
  id: number;
  label: string;
  note: string | null;
  tone: Tone;
  from: number;
  to: number;
  isBound?: boolean;
  /** Missing for a wait that is still pending. */
  step?: Step;
}

const BUILT_IN: Record<string, string> = {
  "capstan.await": "Wait for workflows",
  "capstan.await_event": "Wait for an event",
  "capstan.cancel": "Cancelled here",
  "capstan.close_stream": "Close a stream",
  "capstan.patch": "Patch",
  "capstan.recv": "Receive a message",
  "capstan.send": "Send a message",
  "capstan.set_event": "Set an event",
  "capstan.sleep": "Sleep",
  "capstan.write_stream": "Write to a stream",
};

/** A step that does not say when it began can have begun no earlier than `earliest`. */
function spanOf(step: Step, earliest: string | null | undefined): Span {
  const { step_id: id, step_name, error, output, status, child_status } = step;
  const isBound =
    !step.started_at && !step_name.startsWith("capstan.") && Boolean(earliest && earliest < step.finished_at);
  const from = Date.parse(step.started_at ?? (isBound ? earliest! : step.finished_at));
  if (child_status) {
    const to = step.child_finished_at ? Date.parse(step.child_finished_at) : Date.now();
    return { id, step, from, to, label: `Child: ${step.child_name}`, note: child_status, tone: toneOf(child_status) };
  }
  const isCutShort = status !== null && status !== "ready";
  const tone = error ? "bad" : isCutShort ? "warn" : status ? "calm" : "good";
  const note = error ?? (isCutShort ? status.replace("_", " ") : output);
  return {
    id,
    step,
    from,
    to: Date.parse(step.finished_at),
    label: BUILT_IN[step_name] ?? step_name,
    note,
    tone,
    isBound,
  };
}

function StepDetail({ workflow, step, stepsFromHere }: { workflow: Workflow; step: Step; stepsFromHere: number }) {
  const source = { id: workflow.workflow_id, part: step.step_id };
  return (
    <div class="step-detail stack">
      <div class="section-head">
        <span class="row muted">
          <span>
            Recorded <Time at={step.finished_at} full />
          </span>
          {step.child_id && <WorkflowLink id={step.child_id} />}
          {step.child_status && <Badge status={step.child_status} />}
        </span>
        <StepActions workflow={workflow} step={step.step_id} stepsFromHere={stepsFromHere} />
      </div>
      {step.error !== null && <Value title="Step's error" of="step-error" {...source} />}
      {step.output !== null && <Value title="Step's output" of="step-output" {...source} />}
    </div>
  );
}

function Spans({ workflow, steps }: { workflow: Workflow; steps: Reads["steps"] }) {
  const { step: opened, from: firstId = "0" } = useParams();
  const spans = steps.rows.map((step, index) =>
    spanOf(step, step.step_id === 0 ? workflow.started_at : steps.rows[index - 1]?.finished_at),
  );
  const lastId = steps.rows.length === steps.pageSize ? steps.rows.at(-1)!.step_id : Infinity;
  for (const wait of waitsOf(workflow.waiting_for).filter(
    (it) => it.step_id >= Number(firstId) && it.step_id <= lastId + 1,
  )) {
    if (spans.some((span) => span.id === wait.step_id)) continue;
    const before = steps.rows.findLast((step) => step.step_id < wait.step_id)?.finished_at;
    const from = Date.parse(before ?? workflow.started_at ?? workflow.created_at);
    spans.push({
      id: wait.step_id,
      label: `Waiting for ${describeWait(wait)}`,
      note: null,
      tone: "calm",
      from,
      to: Date.now(),
    });
  }
  if (spans.length === 0)
    return (
      <Empty title="No steps recorded">
        {ACTIVE.includes(workflow.status) && "They appear here as the workflow runs."}
      </Empty>
    );
  spans.sort((a, b) => a.id - b.id);
  const start = Math.min(...spans.map((span) => span.from));
  const length = Math.max(1, ...spans.map((span) => span.to - start));

  return (
    <ol class="timeline">
      {spans.map(({ id, label, note, tone, from, to, step, isBound }, index) => {
        const isOpen = opened === String(id);
        const Row = step ? "a" : "div";
        const place = {
          left: `${(99 * (from - start)) / length}%`,
          width: `${(99 * Math.max(0, to - from)) / length}%`,
        };
        return (
          <li key={id} class={isOpen ? "open" : ""}>
            <Row class="step" href={step && here({ step: isOpen ? null : id })} aria-expanded={step && isOpen}>
              <ChevronRight size={14} class={step ? "" : "hidden"} />
              <span class="muted">{id}</span>
              <span class="step-name">
                <strong>{label}</strong> <code class={tone === "bad" ? "toned bad" : "muted"}>{note}</code>
              </span>
              <span class="track">
                <span class={`${tone} ${step ? "" : "pending"}`} style={place} />
              </span>
              <span class="muted">
                {isBound && "≤ "}
                {duration(Math.max(0, to - from))}
              </span>
            </Row>
            {isOpen && step && (
              <StepDetail
                workflow={workflow}
                step={step}
                stepsFromHere={steps.from_page - spans.slice(0, index).filter((it) => it.step).length}
              />
            )}
          </li>
        );
      })}
    </ol>
  );
}

export function Timeline({ workflow }: { workflow: Workflow }) {
  const from = Number(useParams().from) || 0;
  const reading = useRead(
    "steps",
    { id: workflow.workflow_id, from },
    ACTIVE.includes(workflow.status) ? 1000 : 10_000,
  );
  return (
    <Card title="Timeline" aside={reading.data && counted(reading.data.count, "step")}>
      <Loaded from={reading}>
        {(steps) => {
          const { rows, last, last_failure, pageSize } = steps;
          const next = (rows.at(-1)?.step_id ?? from) + 1;
          const hasMore = last !== null && next <= last;
          const page = (first: number) => here({ from: Math.max(0, first) || null, step: null });
          return (
            <>
              <Spans workflow={workflow} steps={steps} />
              <Pager
                links={[
                  [
                    "Last failure",
                    last_failure !== null &&
                      steps.count > pageSize &&
                      here({ from: Math.max(0, last_failure - 10), step: last_failure }),
                  ],
                  ["First", from > 0 && page(0)],
                  ["Earlier", from > 0 && page(from - pageSize)],
                  ["Later", hasMore && page(next)],
                  ["Latest", hasMore && page(last - pageSize / 2)],
                ]}
              />
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
