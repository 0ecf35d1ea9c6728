import { Capstan } from "pg-capstan";
import { Harness } from "pg-capstan/testing";
import { afterAll, afterEach, beforeEach, expect, test } from "vitest";

const app = new Capstan();
const nap = app.workflow("nap", (ctx) => ctx.sleep("30 days").then(() => "awake"));
let harness;

beforeEach(async () => void (harness = await Harness.open(app)));
afterEach(() => harness.close());
afterAll(() => app.close());

test.each([1, 2])("a workflow sleeps for thirty days, from an empty database (%i)", async () => {
  expect(await harness.started()).toEqual([]);
  expect(await harness.result(await nap.start())).toBe("awake");
});
