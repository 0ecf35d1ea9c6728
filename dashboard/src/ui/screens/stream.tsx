import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Reads, useRead } from "../api.js";
import { Button, Card } from "../components/basics.js";
import { Loaded } from "../components/states.js";
import { number } from "../format.js";

const SHOWN_AT_FIRST = 200;

function Entries({ name, rows }: { name: string; rows: Reads["stream"]["rows"] }) {
  const box = useRef<HTMLOListElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current!.scrollTop = box.current!.scrollHeight;
  }, [rows.length]);
  const onScroll = () =>
    (isAtEnd.current = box.current!.scrollHeight - box.current!.scrollTop - box.current!.clientHeight < 8);
  const restarts = rows.filter((row) => row.replaces_from !== null);
  return (
    <ol class="code entries" ref={box} tabIndex={0} aria-label={`Entries of ${name}`} onScroll={onScroll}>
      {rows.map(({ offset, value, step_id }) => {
        const isVoid = restarts.some(
          (it) => it.step_id === step_id && offset >= it.replaces_from! && offset < it.offset,
        );
        return (
          <li key={offset}>
            <span class="muted">{offset}</span>
            {isVoid ? <s title="A later try of the step replaced this">{value}</s> : <span>{value}</span>}
          </li>
        );
      })}
    </ol>
  );
}

export function Stream({
  id,
  stream: { key, entries, closed },
}: {
  id: string;
  stream: Reads["workflow"]["streams"][number];
}) {
  const [from, setFrom] = useState(Math.max(0, entries - SHOWN_AT_FIRST));
  const reading = useRead("stream", { id, key, from }, closed ? Infinity : 500);
  const pageSize = reading.data?.pageSize ?? Infinity;
  const aside = (
    <>
      {number(entries)} so far{closed && ", closed"}
      {from > 0 && (
        <Button kind="small" onClick={() => setFrom(Math.max(0, from - pageSize))}>
          Earlier
        </Button>
      )}
      {entries > from + pageSize && (
        <Button kind="small" onClick={() => setFrom(from + pageSize)}>
          Later
        </Button>
      )}
    </>
  );
  return (
    <Card title={`Stream: ${key}`} aside={aside}>
      <Loaded from={reading}>{({ rows }) => <Entries name={key} rows={rows} />}</Loaded>
    </Card>
  );
}
