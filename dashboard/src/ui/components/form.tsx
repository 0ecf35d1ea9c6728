import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type Arguments, type Failure, toFailure } from "../api.js";
import { interval, labelOf } from "../format.js";
import { isJson } from "../json-text.js";
import { Button } from "./basics.js";
import { closeDialog, openDialog, report } from "./overlays.js";
import { FailureNotice } from "./states.js";

export interface Field {
  /** The SQL function's argument. */
  name: string;
  type?: "text" | "integer" | "interval" | "json" | "code" | "time" | "flag" | string[];
  label?: string;
  value?: string | number | boolean | null | undefined;
  example?: string;
  isRequired?: boolean;
  /** Starts a group of fields. */
  heading?: string;
}

export type Typed = Record<string, string>;

interface FormProps {
  text?: ComponentChildren;
  fields?: Field[] | ((typed: Typed) => Field[]);
  preview?(typed: Typed): ComponentChildren;
  verb: string;
  isDestructive?: boolean;
  /** Gets the fields that are filled in, and the names of those that were edited. Returns what happened. */
  submit(args: Arguments, edited: string[]): Promise<string>;
}

const labelFor = (field: Field) => field.label ?? labelOf(field.name);

function initialText({ type, value }: Field): string {
  if (value === null || value === undefined) return Array.isArray(type) ? type[0]! : "";
  return type === "interval" ? interval(value as number) : String(value);
}

function toArgument(field: Field, text: string): unknown {
  const refuse = (must: string) => {
    throw new Error(`${labelFor(field)} must ${must}`);
  };
  switch (field.type) {
    case "flag":
      return text === "true";
    case "integer":
      return /^-?\d+$/.test(text) ? Number(text) : refuse("be a whole number, in digits alone");
    case "interval":
      return text === "0" ? "0 seconds" : /[a-z:]/i.test(text) ? text : refuse(`have a unit, as in ${text} seconds`);
    case "json":
      return isJson(text) ? text : refuse('be JSON, such as {"id": 1} or "text"');
    case "time":
      return new Date(text).toISOString();
    default:
      return text;
  }
}

function Input({ field, text, onInput }: { field: Field; text: string; onInput(text: string): void }) {
  const { type, name, example, isRequired } = field;
  const common = {
    name,
    value: text,
    required: isRequired ?? false,
    onInput: (event: Event) => onInput((event.target as HTMLInputElement).value),
  };
  if (type === "flag") {
    return (
      <input type="checkbox" name={name} checked={text === "true"} onChange={() => onInput(String(text !== "true"))} />
    );
  }
  if (Array.isArray(type)) {
    return (
      <select {...common}>
        {type.map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    );
  }
  if (type === "json" || type === "code")
    return <textarea {...common} rows={4} spellcheck={false} placeholder={example} />;
  if (type === "time") return <input {...common} type="datetime-local" />;
  return <input {...common} placeholder={example} autocomplete="off" />;
}

function Form({ text, fields = [], preview, verb, isDestructive, submit }: FormProps) {
  const [edits, setEdits] = useState<Typed>({});
  const [failure, setFailure] = useState<Failure>();
  const [isBusy, setBusy] = useState(false);
  const shown = Array.isArray(fields) ? fields : fields(edits);
  const textOf = (field: Field) => edits[field.name] ?? initialText(field);

  async function send(event: SubmitEvent) {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    try {
      const filled = shown.filter((field) => textOf(field).trim() !== "");
      const args = Object.fromEntries(filled.map((field) => [field.name, toArgument(field, textOf(field).trim())]));
      const edited = shown.filter((field) => textOf(field) !== initialText(field)).map((field) => field.name);
      report(await submit(args, edited));
      closeDialog();
    } catch (error) {
      setFailure(toFailure(error));
      setBusy(false);
    }
  }

  return (
    <form onSubmit={send}>
      {text && <p>{text}</p>}
      {shown.length > 0 && (
        <div class="fields">
          {shown.flatMap((field) => [
            field.heading && <h3 key={field.heading}>{field.heading}</h3>,
            <label key={field.name} class={typeof field.type === "string" ? `is-${field.type}` : ""}>
              <span>{labelFor(field)}</span>
              <Input
                field={field}
                text={textOf(field)}
                onInput={(it) => setEdits((all) => ({ ...all, [field.name]: it }))}
              />
            </label>,
          ])}
        </div>
      )}
      {preview?.(Object.fromEntries(shown.map((field) => [field.name, textOf(field).trim()])))}
      <footer>
        {failure && <FailureNotice failure={failure} />}
        <Button onClick={closeDialog}>Close</Button>
        <Button type="submit" kind={isDestructive ? "danger" : "primary"} aria-busy={isBusy}>
          {verb}
        </Button>
      </footer>
    </form>
  );
}

export const ask = (title: string, form: FormProps): void => openDialog(title, <Form {...form} />);

/** Only what was edited is sent, so that another person's change to the rest stays. What was emptied is reset. */
export function editsOf(args: Arguments, edited: string[]): Arguments {
  const reset = edited.filter((name) => !(name in args));
  return {
    ...Object.fromEntries(edited.map((name) => [name, args[name]])),
    reset: reset.length > 0 ? reset : undefined,
  };
}
