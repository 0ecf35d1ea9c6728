import { ChevronLeft, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { dateTime, number, relative } from "../format.js";
import { href } from "../router.js";

export type Tone = "good" | "bad" | "warn" | "busy" | "calm" | "plain";
type Parent<Props = object> = Props & { children?: ComponentChildren };

const TONES: [Tone, string[]][] = [
  ["good", ["done", "succeeded", "alive", "acked", "active", "finished"]],
  ["bad", ["dead", "failed", "lapsed", "stopped", "timed_out", "expired", "stuck"]],
  ["warn", ["paused", "retrying", "retried", "behind", "partly failed"]],
  ["busy", ["processing", "running", "open"]],
  ["calm", ["suspended", "waiting", "delayed"]],
];

export const toneOf = (status: string): Tone => TONES.find(([, all]) => all.includes(status))?.[0] ?? "plain";

export const Badge = ({ status }: { status: string }) => (
  <span class={`badge ${toneOf(status)}`}>{status.replaceAll("_", " ")}</span>
);

export const None = () => <span class="faint">–</span>;

export const Count = ({ of, tone }: { of: number; tone?: Tone }) => (
  <span class={of === 0 ? "faint" : tone && `toned ${tone}`}>{number(of)}</span>
);

export function Time({ at, full = false }: { at: string | null; full?: boolean }) {
  if (!at) return <None />;
  return (
    <time dateTime={at} title={full ? relative(at) : dateTime(at)}>
      {full ? dateTime(at) : relative(at)}
    </time>
  );
}

export const QueueLink = ({ name }: { name: string }) => <a href={href("queue", { name })}>{name}</a>;
export const JobLink = ({ id }: { id: string }) => <a href={href("job", { id })}>#{id}</a>;
export const WorkflowLink = ({ id }: { id: string }) => <a href={href("workflow", { id })}>{id}</a>;

type ButtonProps = { icon?: LucideIcon; kind?: "primary" | "danger" | "small" } & JSX.IntrinsicElements["button"];

export const Button = ({ icon: Icon, kind, children, ...rest }: ButtonProps) => (
  <button type="button" class={`button ${kind ?? ""}`} {...rest}>
    {Icon && <Icon size={15} />}
    {children}
  </button>
);

interface HeaderProps {
  title: string;
  about?: ComponentChildren;
  status?: string | false | null | undefined;
  back?: [label: string, url: string];
}

export function Header({ title, about, status, back, children }: Parent<HeaderProps>) {
  useEffect(() => void (document.title = `${title} · pg_capstan`), [title]);
  return (
    <header class="header">
      <div>
        {back && (
          <a class="back" href={back[1]}>
            <ChevronLeft size={14} />
            {back[0]}
          </a>
        )}
        <div class="title">
          <h1>{title}</h1>
          {status && <Badge status={status} />}
        </div>
        {about && <p class="muted">{about}</p>}
      </div>
      <div class="row">{children}</div>
    </header>
  );
}

export const Card = ({ title, aside, children }: Parent<{ title?: string; aside?: ComponentChildren }>) => (
  <section class="card" aria-label={title}>
    {title && (
      <div class="card-head">
        <h2>{title}</h2>
        <div class="row muted">{aside}</div>
      </div>
    )}
    {children}
  </section>
);

/** Leaves out those that have no value. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of).map(
      ([name, value]) =>
        (value || value === 0) && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

export function Tile({ label, value, tone, url }: { label: string; value: string; tone: Tone; url?: string | false }) {
  const Tag = url ? "a" : "div";
  return (
    <Tag class={`tile ${tone}`} href={url || undefined}>
      <span>{label}</span>
      <strong>{value}</strong>
    </Tag>
  );
}

export const Tabs = ({ label, tabs }: { label: string; tabs: [name: string, url: string, isCurrent: boolean][] }) => (
  <nav class="tabs" aria-label={label}>
    {tabs.map(([name, url, isCurrent]) => (
      <a key={name} href={url} aria-current={isCurrent || undefined}>
        {name}
      </a>
    ))}
  </nav>
);

export const Meter = ({ label, total, parts }: { label: string; total: number; parts: [Tone, number][] }) => (
  <span class="meter" role="img" aria-label={label}>
    {parts.map(
      ([tone, count]) => count > 0 && <span key={tone} class={tone} style={{ width: `${(100 * count) / total}%` }} />,
    )}
  </span>
);

export const Code = ({ label, children }: Parent<{ label: string }>) => (
  <pre class="code" tabIndex={0} role="group" aria-label={label}>
    {children}
  </pre>
);
