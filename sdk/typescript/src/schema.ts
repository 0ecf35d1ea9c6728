import { ValidationError } from "./errors.js";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Verdict<Output> = { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** A validator that follows Standard Schema, as those of Zod, Valibot and ArkType do. */
export interface Schema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Verdict<Output> | Promise<Verdict<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

const ISSUES_SHOWN = 5;

/** What the schema makes of the value. `name` begins the path in a ValidationError. */
export async function validate(schema: Schema, value: unknown, name: string): Promise<unknown> {
  const verdict = await schema["~standard"].validate(value);
  if (!verdict.issues) return verdict.value;
  const problems = verdict.issues.slice(0, ISSUES_SHOWN).map(({ path = [], message }) => {
    const keys = path.map((part) => String(typeof part === "object" ? part.key : part));
    return `${[name, ...keys].join(".")}: ${message}`;
  });
  throw new ValidationError(problems.join("; "), { cause: verdict.issues });
}
