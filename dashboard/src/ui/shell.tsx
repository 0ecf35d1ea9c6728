import {
  CalendarClock,
  Cpu,
  Gauge,
  Layers,
  List,
  LogOut,
  type LucideIcon,
  Moon,
  Package,
  Pause,
  Radio,
  Sun,
  Workflow,
} from "lucide-preact";
import type { ComponentType } from "preact";
import { useContext, useEffect, useRef } from "preact/hooks";
import { type Level, Session, useMay } from "./access.js";
import { isLive, post, signedOut, useRead } from "./api.js";
import { Button, Header } from "./components/basics.js";
import { Overlays } from "./components/overlays.js";
import { Loaded, Notice } from "./components/states.js";
import { zone } from "./format.js";
import { href, route } from "./router.js";
import { BatchesScreen, BatchScreen } from "./screens/batches.js";
import { JobScreen } from "./screens/job.js";
import { JobsScreen } from "./screens/jobs.js";
import { OverviewScreen } from "./screens/overview.js";
import { QueueScreen } from "./screens/queue.js";
import { QueuesScreen } from "./screens/queues.js";
import { ScheduleScreen, SchedulesScreen } from "./screens/schedules.js";
import { Entrance, SignInScreen } from "./screens/sign-in.js";
import { WorkersScreen } from "./screens/workers.js";
import { WorkflowScreen } from "./screens/workflow.js";
import { WorkflowsScreen } from "./screens/workflows.js";
import { useStore } from "./store.js";
import { switchTheme, theme } from "./theme.js";

/** The menu leads to the first of a section's pages. */
const SECTIONS: { label: string; icon: LucideIcon; level: Level; pages: Record<string, ComponentType> }[] = [
  { label: "Overview", icon: Gauge, level: "monitor", pages: { "": OverviewScreen } },
  { label: "Queues", icon: Layers, level: "monitor", pages: { queues: QueuesScreen, queue: QueueScreen } },
  { label: "Jobs", icon: List, level: "viewer", pages: { jobs: JobsScreen, job: JobScreen } },
  { label: "Batches", icon: Package, level: "monitor", pages: { batches: BatchesScreen, batch: BatchScreen } },
  {
    label: "Workflows",
    icon: Workflow,
    level: "viewer",
    pages: { workflows: WorkflowsScreen, workflow: WorkflowScreen },
  },
  {
    label: "Schedules",
    icon: CalendarClock,
    level: "viewer",
    pages: { schedules: SchedulesScreen, schedule: ScheduleScreen },
  },
  { label: "Workers", icon: Cpu, level: "monitor", pages: { workers: WorkersScreen } },
];

function Sidebar({ page }: { page: string }) {
  const { database, user, mode, readOnly, role } = useContext(Session);
  const may = useMay();
  const live = useStore(isLive);
  const isDark = useStore(theme) === "dark";
  const signOut = () => post("sign-out", {}).then(() => location.reload());
  return (
    <aside class="sidebar">
      <a class="brand" href={href("")}>
        <img src="assets/icon.svg" alt="" width={30} height={30} />
        <span>
          <strong>pg_capstan</strong>
          <small>{database}</small>
        </span>
      </a>
      <nav aria-label="Screens">
        {SECTIONS.filter(({ level }) => may(level)).map(({ label, icon: Icon, pages }) => (
          <a key={label} href={href(Object.keys(pages)[0]!)} aria-current={page in pages ? "page" : undefined}>
            <Icon size={17} />
            {label}
          </a>
        ))}
      </nav>
      <p class="who">
        <strong>{mode === "host" ? user : role}</strong>
        {readOnly && " · read-only"}
        <small>Times in {zone}</small>
      </p>
      <div class="row controls">
        <Button
          kind="small"
          icon={live ? Radio : Pause}
          aria-pressed={live}
          title="Live updates"
          onClick={() => isLive.set(!live)}
        >
          {live ? "Live" : "Held"}
        </Button>
        <Button
          kind="small"
          icon={isDark ? Sun : Moon}
          aria-label={isDark ? "Light theme" : "Dark theme"}
          onClick={switchTheme}
        />
        {mode === "role" && <Button kind="small" icon={LogOut} aria-label="Sign out" onClick={signOut} />}
      </div>
    </aside>
  );
}

function Forbidden({ label, level }: { label: string; level: Level }) {
  const { role } = useContext(Session);
  return (
    <>
      <Header title={label} />
      <Notice tone="warn" title={`This screen needs the level ${level}`}>
        An admin can grant it:{" "}
        <code>
          SELECT capstan.grant_access('{role.replaceAll("'", "''")}', '{level}')
        </code>
      </Notice>
    </>
  );
}

function Shell() {
  const { page, params } = useStore(route);
  const main = useRef<HTMLElement>(null);
  const section = SECTIONS.find(({ pages }) => page in pages) ?? SECTIONS[0]!;
  const Screen = section.pages[page] ?? OverviewScreen;
  const subject = `${page} ${params.id}`;
  const first = useRef(subject);
  useEffect(() => {
    if (subject !== first.current) main.current?.focus({ preventScroll: true });
    first.current = subject;
  }, [subject]);
  return (
    <div class="shell">
      <Button class="button skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </Button>
      <Sidebar page={page} />
      <main ref={main} tabIndex={-1}>
        {useMay()(section.level) ? <Screen key={subject} /> : <Forbidden {...section} />}
        <Overlays />
      </main>
    </div>
  );
}

export function App() {
  const session = useRead("session", {}, 30_000);
  const refusal = useStore(signedOut);
  if (refusal) return <SignInScreen mode={refusal.hint ?? "role"} />;
  if (!session.data) {
    return (
      <Entrance>
        <Loaded from={session}>{() => null}</Loaded>
      </Entrance>
    );
  }
  return (
    <Session.Provider value={session.data}>
      <Shell />
    </Session.Provider>
  );
}
