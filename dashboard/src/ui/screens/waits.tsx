import { WorkflowLink } from "../components/basics.js";
import { counted, dateTime, relative } from "../format.js";

export interface Wait {
  step_id: number;
  step_name: string;
  topic?: string;
  key?: string;
  workflow_ids?: string[];
  count?: number;
  mode?: string;
  until?: string;
}

export const waitsOf = (text: string | null): Wait[] => (text ? (JSON.parse(text) as Wait[]) : []);

export function describeWait({ step_name, topic, key, count = 0, mode, until }: Wait): string {
  if (step_name === "capstan.sleep") return `a timer that ends ${until ? relative(until) : "later"}`;
  if (step_name === "capstan.recv") return topic ? `a message on “${topic}”` : "a message";
  if (key !== undefined) return `the event “${key}”`;
  return count === 1 ? "a workflow" : `${mode === "any" ? "any of " : ""}${counted(count, "workflow")}`;
}

export const WaitDetail = ({ step_name, workflow_ids = [], count = 0, until }: Wait) => (
  <span class="row">
    {workflow_ids.map((id) => (
      <WorkflowLink key={id} id={id} />
    ))}
    {count > workflow_ids.length && <span>and {count - workflow_ids.length} more</span>}
    {until && (
      <span>
        {step_name === "capstan.sleep" ? "Until" : "It gives up at"} {dateTime(until)}.
      </span>
    )}
  </span>
);
