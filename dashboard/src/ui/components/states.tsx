// What a screen says when it has nothing to show.
import { CircleAlert, CircleCheck, Inbox, Info, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Failure, Reading } from "../api.js";
import { sentence } from "../format.js";
import type { Tone } from "./basics.js";

const ICONS = { good: CircleCheck, bad: CircleAlert, warn: TriangleAlert, busy: Info, calm: Info, plain: Info };

const TITLES: Record<Failure["kind"], string> = {
  conflict: "That cannot be done now",
  database_down: "The database cannot be reached",
  forbidden: "You may not see or do this",
  internal: "Something went wrong",
  invalid: "That was not accepted",
  not_found: "Not found",
  not_installed: "pg_capstan is not ready in this database",
  signed_out: "You are not signed in",
  timeout: "The query took too long",
  too_large: "That is too large",
  too_many: "Not so fast",
  unreachable: "The dashboard's server cannot be reached",
};

interface NoticeProps {
  tone: Tone;
  title: ComponentChildren;
  children?: ComponentChildren;
  action?: ComponentChildren;
}

export function Notice({ tone, title, children, action }: NoticeProps) {
  const Icon = ICONS[tone];
  return (
    <div class={`notice ${tone}`}>
      <Icon size={18} />
      <div>
        <strong>{title}</strong>
        {children && <p>{children}</p>}
      </div>
      {action}
    </div>
  );
}

export function FailureNotice({ failure: { kind, message, hint }, after = "" }: { failure: Failure; after?: string }) {
  const isGrantMissing = kind === "forbidden" && !hint && /permission|access/.test(message);
  const advice = isGrantMissing ? "An admin can give your role a level with capstan.grant_access." : hint;
  return (
    <div role="alert">
      <Notice tone={kind === "not_found" ? "plain" : "bad"} title={TITLES[kind]}>
        {sentence(message)} {advice} {after}
      </Notice>
    </div>
  );
}

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <Inbox size={26} />
    <strong>{title}</strong>
    {children && <p>{children}</p>}
  </div>
);

export function Loaded<T>({
  from: { data, failure },
  children,
}: {
  from: Reading<T>;
  children: (data: T) => ComponentChildren;
}) {
  const isPassing = failure?.kind === "database_down" || failure?.kind === "unreachable";
  const after = isPassing ? "This page keeps trying." : "";
  if (failure && (data === undefined || failure.kind === "forbidden"))
    return <FailureNotice failure={failure} after={after} />;
  if (data === undefined) {
    return (
      <p class="loading" role="status">
        Loading…
      </p>
    );
  }
  return (
    <>
      {children(data)}
      {failure && (
        <div class="floating">
          <FailureNotice failure={failure} after={`What you see is from before. ${after}`} />
        </div>
      )}
    </>
  );
}
