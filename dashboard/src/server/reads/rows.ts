import type { Views } from "pg-capstan";

/** Columns of a view, of which the first kind are never NULL. `jsonb` is read as its text. */
export type Columns<
  View extends keyof Views,
  Sure extends keyof Views[View],
  Maybe extends keyof Views[View] = never,
> = {
  [Column in Sure]: unknown extends Views[View][Column] ? string : NonNullable<Views[View][Column]>;
} & { [Column in Maybe]: unknown extends Views[View][Column] ? string | null : Views[View][Column] };

export type AllColumns<View extends keyof Views, Sure extends keyof Views[View], Without = never> = Columns<
  View,
  Sure,
  Exclude<keyof Views[View], Sure | Without>
>;

/** The start of a JSON value, without reading a large one. */
export const preview = (column: string): string =>
  `CASE WHEN pg_column_size(${column}) > 8192 THEN '(a large value)' ELSE left(${column}::text, 300) END`;

export const PAGE_SIZE = 50;

export interface Page<Row> {
  rows: Row[];
  /** Where the next page begins. */
  next: string | null;
  /** The scan stopped for its budget, so more may match though the page is not full. */
  isPartial: boolean;
}

/** A listing ends with a row that has only a cursor when its scan has spent its budget. */
export function toPage<Row extends { cursor: string }>(rows: Row[], isReal: (row: Row) => boolean): Page<Row> {
  const last = rows.at(-1);
  const isPartial = last !== undefined && !isReal(last);
  return { rows: rows.filter(isReal), next: isPartial || rows.length >= PAGE_SIZE ? last!.cursor : null, isPartial };
}
