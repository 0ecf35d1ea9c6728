import cronstrue from "cronstrue";

/** Falls back on the expression itself where cronstrue would read it otherwise than the server does. */
export function inWords(cron: string): string {
  const expression = cron.trim().replace(/^(CRON_)?TZ=\S+\s+/, "");
  const period = /^(?:@every\s+(.+)|(\d+\s*[a-z]+))$/i.exec(expression);
  if (period) return `Every ${period[1] ?? period[2]}`;
  const fields = expression.split(/\s+/);
  const [day = "*", , weekday = "*"] = fields.slice(fields.length > 5 ? 3 : 2);
  const restrictsBothDays = ![day, weekday].some((field) => /^[*?]$/.test(field));
  if (restrictsBothDays || /[$+]/.test(expression)) return expression;
  try {
    return cronstrue.toString(expression, { use24HourTimeFormat: true });
  } catch {
    return expression;
  }
}
