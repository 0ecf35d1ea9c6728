import type { Reads } from "../api.js";
import { duration } from "../format.js";
import { Badge, Card, Code, Time } from "./basics.js";

export const Attempts = ({ attempts }: { attempts: Reads["job"]["history"] }) =>
  attempts.length === 0 ? null : (
    <Card title="Attempts">
      <ol class="attempts">
        {attempts.map(({ attempt, worker, started_at, finished_at, outcome, error }, index) => (
          <li key={index}>
            <div class="row">
              <strong>Attempt {attempt}</strong>
              <Badge status={outcome ?? "running"} />
              <span class="muted">
                <Time at={started_at ?? finished_at} full />
                {started_at && finished_at && ` · ${duration(Date.parse(finished_at) - Date.parse(started_at))}`}
                {worker && ` · ${worker}`}
              </span>
            </div>
            {error && <Code label={`Error of attempt ${attempt}`}>{error}</Code>}
          </li>
        ))}
      </ol>
    </Card>
  );
