import { RefreshCw } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { counted } from "../format.js";
import { Button } from "./basics.js";

export interface Column<Row> {
  label: string;
  cell(row: Row): ComponentChildren;
  /** In rem. Columns without one share the rest. */
  width?: number;
  isNumber?: boolean;
}

interface TableProps<Row> {
  label: string;
  columns: (Column<Row> | false)[];
  rows: Row[];
  keyOf(row: Row): string;
  /** While this stays the same, rows change in place but do not move. */
  epoch: string | undefined;
  empty: ComponentChildren;
  /** Makes rows selectable, and shows what can be done with them. */
  toolbar?: ((selected: Row[]) => ComponentChildren) | false;
  footer?: ComponentChildren;
}

/** A row that has left keeps its place, and one that has come waits, until the reader asks. */
function useSteadyRows<Row>({ rows, keyOf, epoch }: TableProps<Row>) {
  const held = useRef({ epoch, rows });
  const [, redraw] = useState({});
  if (held.current.epoch !== epoch || held.current.rows.length === 0) held.current = { epoch, rows };
  const fresh = new Map(rows.map((row) => [keyOf(row), row]));
  const shown = (held.current.rows = held.current.rows.map((row) => fresh.get(keyOf(row)) ?? row));
  const hasLeft = (row: Row) => !fresh.has(keyOf(row));
  const left = shown.filter(hasLeft).length;
  const isBehind = left > 0 || rows.length !== shown.length || rows.some((row, index) => row !== shown[index]);
  const catchUp = () => ((held.current.rows = rows), redraw({}));
  return { shown, hasLeft, isBehind, arrivals: rows.length - shown.length + left, catchUp };
}

export function Table<Row>(props: TableProps<Row>) {
  const { label, keyOf, epoch, empty, toolbar, footer } = props;
  const { shown, hasLeft, isBehind, arrivals, catchUp } = useSteadyRows(props);
  const [selection, setSelection] = useState({ epoch, keys: new Set<string>() });
  const present = shown.filter((row) => !hasLeft(row));
  const selected = present.filter((row) => selection.epoch === epoch && selection.keys.has(keyOf(row)));
  const select = (rows: Row[]) => setSelection({ epoch, keys: new Set(rows.map(keyOf)) });
  const columns = props.columns.filter((column) => column !== false);

  const checkbox = (name: string, rows: Row[]) => {
    const isChecked = rows.length > 0 && rows.every((row) => selected.includes(row));
    const toggle = () => select(isChecked ? selected.filter((row) => !rows.includes(row)) : [...selected, ...rows]);
    return (
      <input type="checkbox" aria-label={name} checked={isChecked} disabled={rows.length === 0} onChange={toggle} />
    );
  };

  return (
    <div class="table">
      {toolbar && shown.length > 0 && <div class="toolbar">{toolbar(selected)}</div>}
      <div class="arrivals">
        {isBehind && (
          <Button kind="small" icon={RefreshCw} onClick={catchUp}>
            {arrivals > 0 ? `Show ${counted(arrivals, "new row")}` : "Update the list"}
          </Button>
        )}
      </div>
      {shown.length === 0 ? (
        empty
      ) : (
        <table aria-label={label}>
          <thead>
            <tr>
              {toolbar && <td class="check">{checkbox("Select this page", present)}</td>}
              {columns.map(({ label, width, isNumber }) => (
                <th
                  key={label}
                  scope="col"
                  class={isNumber ? "number" : ""}
                  style={width ? { width: `${width}rem` } : {}}
                >
                  {label}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr
                key={keyOf(row)}
                class={hasLeft(row) ? "left" : ""}
                title={hasLeft(row) ? "No longer in this list" : undefined}
              >
                {toolbar && <td class="check">{checkbox(`Select ${keyOf(row)}`, hasLeft(row) ? [] : [row])}</td>}
                {columns.map(({ label, cell, isNumber }, index) => (
                  <td key={label} data-label={label} class={`${isNumber ? "number" : ""} ${index === 0 ? "lead" : ""}`}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {footer}
    </div>
  );
}

type Link = [label: string, url: string | false | null | undefined];

export function Pager({ note, links }: { note?: ComponentChildren; links: Link[] }) {
  if (!note && !links.some(([, url]) => url)) return null;
  return (
    <div class="pager">
      <span class="muted">{note}</span>
      <div class="row">
        {links.map(
          ([label, url]) =>
            url && (
              <a key={label} class="button small" href={url}>
                {label}
              </a>
            ),
        )}
      </div>
    </div>
  );
}
