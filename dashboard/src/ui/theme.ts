import { Store } from "./store.js";

const KEY = "pg-capstan-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const ofSystem = () => (system.matches ? "dark" : "light");

export const theme = new Store("");
theme.listen((name) => (document.documentElement.dataset.theme = name));

const apply = () => theme.set(localStorage.getItem(KEY) ?? ofSystem());
system.addEventListener("change", apply);
apply();

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  if (next === ofSystem()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}
