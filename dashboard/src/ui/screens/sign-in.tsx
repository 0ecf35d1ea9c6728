import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type Failure, post, toFailure } from "../api.js";
import { Button } from "../components/basics.js";
import { FailureNotice, Notice } from "../components/states.js";

export const Entrance = ({ children }: { children: ComponentChildren }) => (
  <main class="entrance">
    <img src="assets/icon.svg" alt="" width={44} height={44} />
    <h1>pg_capstan</h1>
    {children}
  </main>
);

function RoleForm() {
  const [failure, setFailure] = useState<Failure>();
  function submit(event: SubmitEvent) {
    event.preventDefault();
    post("sign-in", Object.fromEntries(new FormData(event.target as HTMLFormElement))).then(
      () => location.reload(),
      (error: unknown) => setFailure(toFailure(error)),
    );
  }
  return (
    <form class="card" method="post" onSubmit={submit}>
      <p class="muted">Sign in with your PostgreSQL role. Its access levels decide what you see and may do.</p>
      <label>
        <span>Role</span>
        <input name="role" autocomplete="username" autocapitalize="off" required />
      </label>
      <label>
        <span>Password</span>
        <input name="password" type="password" autocomplete="current-password" required />
      </label>
      {failure && <FailureNotice failure={failure} />}
      <Button type="submit" kind="primary">
        Sign in
      </Button>
    </form>
  );
}

export const SignInScreen = ({ mode }: { mode: string }) => (
  <Entrance>
    {mode === "role" ? (
      <RoleForm />
    ) : (
      <Notice tone="plain" title="You are not signed in">
        {mode === "token"
          ? "Open the link that pg-capstan-dashboard printed when it started. Each start makes a new one."
          : "Sign in to the application that this dashboard is a part of, and then load this page again."}
      </Notice>
    )}
  </Entrance>
);
