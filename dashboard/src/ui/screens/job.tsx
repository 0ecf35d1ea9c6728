import { JobActions } from "../actions/jobs.js";
import { type Reads, useRead } from "../api.js";
import { Attempts } from "../components/attempts.js";
import { Card, Code, Facts, Header, JobLink, Meter, QueueLink, Tabs, Time } from "../components/basics.js";
import { Loaded, Notice } from "../components/states.js";
import { Json, Value } from "../components/value.js";
import { counted, interval } from "../format.js";
import { isJson } from "../json-text.js";
import { here, href, useParams } from "../router.js";
import { statusOf } from "./jobs.js";

type Job = Reads["job"];

/** Progress is any JSON. These are the shapes that plainly mean a share. */
function percentOf(progress: string): number | undefined {
  const value: unknown = isJson(progress) ? JSON.parse(progress) : undefined;
  const { percent, done, total } = Object(value) as Record<string, number | undefined>;
  const share = typeof value === "number" ? (value < 1 ? value * 100 : value) : (percent ?? (100 * done!) / total!);
  return typeof share === "number" && share >= 0 && share <= 100 ? Math.round(share) : undefined;
}

function Progress({ progress }: { progress: string }) {
  const percent = percentOf(progress);
  return (
    <Card title="Progress" aside={percent !== undefined && `${percent}%`}>
      {percent !== undefined && (
        <div class="padded">
          <Meter label={`${percent}%`} total={100} parts={[["busy", percent]]} />
        </div>
      )}
      <Json label="Progress as JSON" text={progress} />
    </Card>
  );
}

function Details({ job }: { job: Job }) {
  const time = (at: string | null) => at && <Time at={at} full />;
  return (
    <Card title="Details">
      <Facts
        of={{
          Queue: <QueueLink name={job.queue} />,
          Batch: job.batch && <a href={href("batch", { name: job.batch })}>{job.batch}</a>,
          Tenant: job.partition_key,
          "Order key": job.order_key !== job.partition_key && job.order_key,
          "Dedup key": job.dedup_key,
          Priority: job.priority,
          Attempts: `${job.attempts} of ${job.max_attempts}`,
          Worker: job.worker,
          Enqueued: time(job.enqueued_at),
          Due: job.state === "pending" && time(job.run_at),
          Started: time(job.claimed_at),
          "Lease ends": job.state === "processing" && time(job.lease_expires_at),
          Finished: time(job.finished_at),
          Expires: time(job.expires_at),
          Timeout: job.timeout !== null && interval(job.timeout),
        }}
      />
    </Card>
  );
}

function Body({ job }: { job: Job }) {
  const source = { id: job.id, part: job.consumer_group };
  return (
    <>
      {job.groups.length > 0 && (
        <Tabs
          label="Consumer group"
          tabs={job.groups.map((group) => [group, here({ group }), group === job.consumer_group])}
        />
      )}
      {job.waits_for > 0 && (
        <Notice tone="calm" title={`It waits for ${counted(job.waits_for, "job")} to succeed`}>
          <span class="row">
            {job.waiting_for?.map((id) => (
              <JobLink key={id} id={id} />
            ))}
          </span>
        </Notice>
      )}
      {job.holds_line && (
        <Notice tone="warn" title="It holds up its line">
          Later jobs with its key wait until it is retried or deleted.
        </Notice>
      )}
      <div class="split">
        <div class="stack">
          <Value title="Payload" of="payload" {...source} />
          {job.progress && <Progress progress={job.progress} />}
          {job.has_result && <Value title="Result" of="result" {...source} />}
          <Attempts attempts={job.history} />
          {job.last_error && !job.history.some((it) => it.error === job.last_error) && (
            <Card title="Last error">
              <Code label="Text of the last error">{job.last_error}</Code>
            </Card>
          )}
        </div>
        <div class="stack">
          <Details job={job} />
          {job.has_metadata && <Value title="Metadata" of="metadata" {...source} />}
        </div>
      </div>
    </>
  );
}

export function JobScreen() {
  const { id = "", group } = useParams();
  const reading = useRead("job", { id, group }, 1000);
  const job = reading.data;
  return (
    <>
      <Header
        title={`${job?.name ?? "Job"} #${id}`}
        back={["Jobs", href("jobs", { queue: job?.queue, state: job?.state })]}
        status={
          reading.failure?.kind === "not_found"
            ? job && "gone"
            : job && statusOf({ ...job, is_waiting: job.waits_for > 0 })
        }
      >
        {job && !reading.failure && <JobActions queue={job.queue} jobs={[job]} />}
      </Header>
      <Loaded from={reading}>{(it) => <Body job={it} />}</Loaded>
    </>
  );
}
