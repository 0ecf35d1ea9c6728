// A page is the last part of the path. Names and ids go in the query, where any text survives browsers and proxies.
import { Store, useStore } from "./store.js";

export type Params = Record<string, string | undefined>;
export type GivenParams = Record<string, string | number | null | undefined>;

function current() {
  const params: Params = Object.fromEntries(new URLSearchParams(location.search));
  return { page: location.pathname.split("/").at(-1)!, params };
}

export const route = new Store(current());
export const useParams = (): Params => useStore(route).params;

export function href(page: string, params: GivenParams = {}): string {
  const given = Object.entries(params).flatMap(([name, value]) =>
    (value ?? "") === "" ? [] : [[name, String(value)]],
  );
  return `./${page}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`;
}

/** This page, with some parameters changed. */
export const here = (changes: GivenParams): string => href(route.value.page, { ...route.value.params, ...changes });

export function navigate(url: string, { replace = false } = {}): void {
  const isSame = new URL(url, location.href).href === location.href;
  history[replace || isSame ? "replaceState" : "pushState"](null, "", url);
  const next = current();
  if (next.page !== route.value.page || next.params.id !== route.value.params.id) scrollTo(0, 0);
  route.set(next);
}

export function followLinks(): void {
  addEventListener("popstate", () => route.set(current()));
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a");
    const isPlain = !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (!link?.getAttribute("href")?.startsWith("./") || link.hasAttribute("download") || !isPlain) return;
    event.preventDefault();
    navigate(link.href);
  });
}
