import { Search as SearchIcon, X } from "lucide-preact";
import { here, navigate, useParams } from "../router.js";
import { Button } from "./basics.js";

export type SearchField = [name: string, label: string, example?: string];

interface SearchProps {
  fields: SearchField[];
  /** Parameters that narrow the list but have no field, with their labels. */
  others?: Record<string, string>;
  /** Opens the thing itself, if the field `id` is filled in. */
  open?(id: string): string;
}

const FIRST_PAGE = { after: null, page: null };

export function Search({ fields, others = {}, open }: SearchProps) {
  const params = useParams();
  const names = [...fields.map(([name]) => name), ...Object.keys(others)];
  const isInline = fields.length === 1;

  function submit(event: SubmitEvent) {
    event.preventDefault();
    const entries = [...new FormData(event.target as HTMLFormElement)];
    const values = Object.fromEntries(entries.map(([name, value]) => [name, String(value).trim()]));
    navigate(open && values.id ? open(values.id) : here({ ...values, ...FIRST_PAGE }));
  }

  return (
    <form class={`search ${isInline ? "inline" : ""}`} role="search" aria-label={fields[0]![1]} onSubmit={submit}>
      {fields.map(([name, label, example]) => (
        <label key={`${name}=${params[name]}`}>
          <span class={isInline ? "unseen" : ""}>{label}</span>
          <input
            name={name}
            defaultValue={params[name] ?? ""}
            placeholder={isInline ? label : example}
            autocomplete="off"
          />
        </label>
      ))}
      <div class="row">
        <Button type="submit" icon={SearchIcon}>
          Search
        </Button>
        {names.some((name) => params[name]) && (
          <a class="button" href={here({ ...Object.fromEntries(names.map((name) => [name, null])), ...FIRST_PAGE })}>
            Clear
          </a>
        )}
      </div>
      {Object.keys(others).some((name) => params[name]) && (
        <div class="row chips">
          {Object.entries(others).map(
            ([name, label]) =>
              params[name] && (
                <a key={name} class="chip" href={here({ [name]: null, ...FIRST_PAGE })} title="Remove this filter">
                  <span>
                    {label}: {params[name]}
                  </span>
                  <X size={13} />
                </a>
              ),
          )}
        </div>
      )}
    </form>
  );
}
