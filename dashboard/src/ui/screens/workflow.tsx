import { WorkflowActions } from "../actions/workflows.js";
import { type Reads, useRead } from "../api.js";
import { Attempts } from "../components/attempts.js";
import { Button, Card, Facts, Header, QueueLink, Time, WorkflowLink } from "../components/basics.js";
import { closeDialog, openDialog } from "../components/overlays.js";
import { Loaded, Notice } from "../components/states.js";
import { Value } from "../components/value.js";
import { number, relative } from "../format.js";
import { href, useParams } from "../router.js";
import { Stream } from "./stream.js";
import { Timeline } from "./timeline.js";
import { describeWait, WaitDetail, waitsOf } from "./waits.js";

type Props = { it: Reads["workflow"] };

const MOST_WAITS_NAMED = 3;

function Now({ it }: Props) {
  const waits = waitsOf(it.waiting_for).slice(0, MOST_WAITS_NAMED);
  const others: Record<string, string> = {
    running: `Running on ${it.worker}`,
    enqueued: `Waiting for a worker of ${it.queue}${it.app_version ? `, version ${it.app_version}` : ""}`,
    delayed: `Due ${it.run_at ? relative(it.run_at) : "later"}`,
  };
  return (
    <section class="attention" aria-label="What it waits for">
      {waits.map((wait) => (
        <Notice key={wait.step_id} tone="calm" title={`Waiting for ${describeWait(wait)}`}>
          {(wait.until || wait.workflow_ids) && <WaitDetail {...wait} />}
        </Notice>
      ))}
      {it.waits > waits.length && <Notice tone="calm" title={`And for ${number(it.waits - waits.length)} more`} />}
      {waits.length === 0 && others[it.status] && <Notice tone="busy" title={others[it.status]} />}
      {it.error && (
        <Notice
          tone={it.finished_at ? "bad" : "warn"}
          title={it.finished_at ? "It did not succeed" : "Its last try failed"}
        >
          {it.error}
        </Notice>
      )}
    </section>
  );
}

function Details({ it }: Props) {
  const time = (at: string | null) => at && <Time at={at} full />;
  const children = it.children.map(({ status, count }) => (
    <a key={status} href={href("workflows", { parent_id: it.workflow_id, status })}>
      {number(count)} {status}
    </a>
  ));
  return (
    <Card title="Details">
      <Facts
        of={{
          Queue: <QueueLink name={it.queue} />,
          Parent: it.parent_id && <WorkflowLink id={it.parent_id} />,
          Children: children.length > 0 && <span class="row">{children}</span>,
          "Forked from": it.forked_from && <WorkflowLink id={it.forked_from} />,
          Schedule: it.schedule && <a href={href("schedule", { name: it.schedule })}>{it.schedule}</a>,
          Tenant: it.partition_key,
          App: [it.app, it.app_version].filter(Boolean).join(" "),
          Worker: it.worker,
          Started: time(it.created_at),
          Deadline: time(it.deadline),
          Finished: time(it.finished_at),
          "Cancel asked": it.cancel_reason,
        }}
      />
    </Card>
  );
}

interface Signal {
  part: string;
  name: string;
  note?: string;
  text: string;
  at: string;
}

function Signals({ it, title, of, rows }: Props & { title: string; of: "message" | "event"; rows: Signal[] }) {
  const show = ({ name, part }: Signal) =>
    openDialog(
      name,
      <div>
        <Value title="Value" of={of} id={it.workflow_id} part={part} />
        <footer>
          <Button onClick={closeDialog}>Close</Button>
        </footer>
      </div>,
    );
  return rows.length === 0 ? null : (
    <Card title={title} aside={rows.length === it.mostShown && `${it.mostShown} are shown`}>
      <ul class="signals">
        {rows.map((row) => (
          <li key={row.part}>
            <button type="button" onClick={() => show(row)}>
              <strong>{row.name}</strong>
              <span class="muted">
                {row.note} <Time at={row.at} />
              </span>
              <code>{row.text}</code>
            </button>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Body({ it }: Props) {
  const id = it.workflow_id;
  const messages = it.messages.map(({ message_id, topic, message, sent_at, consumed_step }) => ({
    ...{ part: message_id, name: topic ?? "No topic", text: message, at: sent_at },
    note: consumed_step === null ? "unread ·" : `step ${consumed_step} ·`,
  }));
  const events = it.events.map(({ key, value, set_at }) => ({ part: key, name: key, text: value, at: set_at }));
  return (
    <>
      <Now it={it} />
      <div class="split">
        <div class="stack">
          {it.streams.map((stream) => (
            <Stream key={stream.key} id={id} stream={stream} />
          ))}
          <Timeline workflow={it} />
          {it.has_output && <Value title="Output" of="output" id={id} />}
          {it.error && <Value key={it.error} title="Error" of="error" id={id} />}
          <Attempts attempts={it.history.filter((attempt) => attempt.error)} />
        </div>
        <div class="stack">
          <Details it={it} />
          <Value title="Input" of="input" id={id} />
          {it.has_attributes && <Value title="Attributes" of="attributes" id={id} />}
          <Signals it={it} title="Messages" of="message" rows={messages} />
          <Signals it={it} title="Events" of="event" rows={events} />
        </div>
      </div>
    </>
  );
}

export function WorkflowScreen() {
  const { id = "" } = useParams();
  const reading = useRead("workflow", { id }, 1000);
  const { data } = reading;
  return (
    <>
      <Header title={data?.name ?? "Workflow"} about={id} back={["Workflows", href("workflows")]} status={data?.status}>
        {data && <WorkflowActions workflow={data} />}
      </Header>
      <Loaded from={reading}>{(it) => <Body it={it} />}</Loaded>
    </>
  );
}
