// An action on all that match: it counts, asks, and then goes step by step, each step in a transaction of its own.
import { useEffect, useRef, useState } from "preact/hooks";
import { type Action, type Arguments, call, type Failure, read, toFailure } from "../api.js";
import { counted, number } from "../format.js";
import { Button } from "./basics.js";
import { closeDialog, openDialog, report } from "./overlays.js";
import { FailureNotice } from "./states.js";

const COUNTED_A_STEP = 50_000;
const CHANGED_A_STEP = 1000;
/** A dry run counts only the jobs that would change, and the priority is not known until after the count. */
const UNUSED_PRIORITY = -2_147_483_647;

interface BulkProps {
  action: Action;
  /** The arguments of each call. They must leave out what came after `now`, which has not been counted. */
  targets(now: string): Arguments[];
  noun: "job" | "workflow";
  verb: string;
  /** As in "3 jobs cancelled". */
  done: string;
  consequence: string;
  isDestructive?: boolean;
  asksPriority?: boolean;
}

function Bulk({ action, targets, noun, verb, done, consequence, isDestructive, asksPriority }: BulkProps) {
  const [phase, setPhase] = useState<"counting" | "asking" | "running" | "failed">("counting");
  const [total, setTotal] = useState(0);
  const [changed, setChanged] = useState(0);
  const [failure, setFailure] = useState<Failure>();
  const work = useRef({ isStopped: false, calls: [] as Arguments[] }).current;

  async function walk(more: Arguments, size: number, show: (count: number) => void): Promise<number> {
    let count = 0;
    for (const args of work.calls) {
      for (let after: string | null | undefined; after !== null && !work.isStopped;) {
        const step: { affected: string; cursor: string | null } = await call(action, {
          ...args,
          ...more,
          after,
          [`max_${noun}s`]: size,
        });
        show((count += Number(step.affected)));
        after = step.cursor;
      }
    }
    return count;
  }
  const fail = (error: unknown) => (setFailure(toFailure(error)), setPhase("failed"));

  async function count() {
    work.calls = targets((await read("clock")).now);
    await walk({ dry_run: true, priority: asksPriority ? UNUSED_PRIORITY : undefined }, COUNTED_A_STEP, setTotal);
    setPhase("asking");
  }
  useEffect(() => {
    count().catch(fail);
    return () => (work.isStopped = true);
  }, []);

  async function run(event: SubmitEvent) {
    event.preventDefault();
    if (phase !== "asking") return;
    const priority = new FormData(event.target as HTMLFormElement).get("priority") ?? undefined;
    setPhase("running");
    const count = await walk({ priority }, CHANGED_A_STEP, setChanged);
    report(`${work.isStopped ? "Stopped after " : ""}${counted(count, noun)} ${done}`);
    if (!work.isStopped) closeDialog();
  }

  return (
    <form onSubmit={(event) => run(event).catch(fail)}>
      <p role="status">
        {phase === "counting" && `Counting… ${number(total)} so far.`}
        {phase === "asking" &&
          (total === 0 ? "Nothing matches." : `This will touch ${counted(total, noun)}. ${consequence}`)}
        {(phase === "running" || changed > 0) && `${number(changed)} of ${counted(total, noun)} ${done}.`}
      </p>
      {phase === "running" && <progress aria-label="Progress" value={changed} max={total} />}
      {phase === "asking" && asksPriority && (
        <label>
          <span>Priority</span>
          <input name="priority" type="number" required />
        </label>
      )}
      <footer>
        {failure && <FailureNotice failure={failure} />}
        <Button onClick={closeDialog}>{phase === "running" ? "Stop" : "Close"}</Button>
        <Button type="submit" kind={isDestructive ? "danger" : "primary"} disabled={phase !== "asking" || total === 0}>
          {phase === "counting" ? verb : `${verb} ${counted(total, noun)}`}
        </Button>
      </footer>
    </form>
  );
}

export const askBulk = (title: string, bulk: BulkProps): void => openDialog(title, <Bulk {...bulk} />);
