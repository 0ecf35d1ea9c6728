import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { announceChange, type Failure, toFailure } from "../api.js";
import { route } from "../router.js";
import { Store, useStore } from "../store.js";
import { Button } from "./basics.js";
import { FailureNotice, Notice } from "./states.js";

const TOAST_LIFE = 6000;

const dialog = new Store<{ title: string; body: ComponentChildren } | undefined>(undefined);
const toast = new Store<{ outcome: string | Failure } | undefined>(undefined);

export const openDialog = (title: string, body: ComponentChildren): void => dialog.set({ title, body });
export const closeDialog = (): void => dialog.set(undefined);
route.listen(closeDialog);

/** Says how an action went, and has the screen read again. */
export function report(outcome: string | Failure): void {
  const shown = { outcome };
  toast.set(shown);
  announceChange();
  if (typeof outcome === "string") setTimeout(() => toast.value === shown && toast.set(undefined), TOAST_LIFE);
}

/** For an action that needs no question. */
export const perform = (action: () => Promise<string>): Promise<void> => action().catch(toFailure).then(report);

function Dialog({ title, children }: { title: string; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const shown = element.current!;
    shown.showModal();
    return () => shown.close(); // Gives the focus back.
  }, []);
  return (
    <dialog ref={element} aria-labelledby="dialog-title" onCancel={closeDialog}>
      <h2 id="dialog-title">{title}</h2>
      {children}
    </dialog>
  );
}

export function Overlays() {
  const open = useStore(dialog);
  const outcome = useStore(toast)?.outcome;
  return (
    <>
      {open && (
        <Dialog key={open.title} title={open.title}>
          {open.body}
        </Dialog>
      )}
      <div class="floating toast" role="status">
        {typeof outcome === "string" ? (
          <Notice tone="good" title={outcome} />
        ) : (
          outcome && <FailureNotice failure={outcome} />
        )}
        {outcome && <Button kind="small" icon={X} aria-label="Dismiss" onClick={() => toast.set(undefined)} />}
      </div>
    </>
  );
}
