import { Download } from "lucide-preact";
import { useMemo } from "preact/hooks";
import type { ValueSource } from "../../server/reads/values.js";
import { useRead } from "../api.js";
import { bytes } from "../format.js";
import { layOut } from "../json-text.js";
import { href } from "../router.js";
import { Card, Code } from "./basics.js";
import { Loaded } from "./states.js";

const MOST_COLOURED_TOKENS = 4000;

export function Json({ label, text }: { label: string; text: string }) {
  const content = useMemo(() => {
    const tokens = layOut(text);
    if (tokens.length > MOST_COLOURED_TOKENS) return tokens.map((token) => token.text).join("");
    return tokens.map(({ text, kind }) => (kind ? <span class={kind}>{text}</span> : text));
  }, [text]);
  return <Code label={label}>{content}</Code>;
}

interface ValueProps {
  title: string;
  of: ValueSource;
  id: string;
  part?: string | number | null;
}

/** It is read once, since it may be large. */
export function Value({ title, ...source }: ValueProps) {
  const reading = useRead("value", source, Infinity);
  const { data } = reading;
  const aside = data && (
    <>
      {data.is_cut ? `The start of ${bytes(data.bytes)}` : bytes(data.bytes)}
      <a class="button small" href={href("api/download", source)} download={`${source.of}.json`}>
        <Download size={14} />
        Download
      </a>
    </>
  );
  return (
    <Card title={title} aside={aside}>
      <Loaded from={reading}>{({ text }) => <Json label={`${title} as JSON`} text={text} />}</Loaded>
    </Card>
  );
}
