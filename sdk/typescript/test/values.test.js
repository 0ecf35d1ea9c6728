import assert from "node:assert/strict";
import { test } from "node:test";
import { milliseconds } from "../dist/duration.js";
import { toStored } from "../dist/errors.js";
import { decode, encode } from "../dist/values.js";

test("a value comes back as it went", () => {
  const values = [new Date(0), -(2n ** 70n), Buffer.of(0, 255), 1e300, 2 ** 60, "$capstan", ' 12345678901234567890\\"'];
  for (const value of [...values, { nested: values }]) assert.deepEqual(decode(encode(value, "value").text), value);
});

test("an integer from SQL is a bigint only if a double would change it", () => {
  const text = `[9007199254740993, 9007199254740992, 1${"0".repeat(300)}, 0.12345678901234567, "9007199254740993"]`;
  assert.deepEqual(decode(text), [2n ** 53n + 1n, 2 ** 53, 1e300, Number("0.12345678901234567"), "9007199254740993"]);
});

test("what JSON would change is refused with its path", () => {
  const cycle = {};
  cycle.self = cycle;
  const refused = [NaN, Infinity, "\0", "\ud800", new Map(), new Set(), new Date(NaN), new URL("x:y"), new Error()];
  for (const value of [...refused, undefined, () => {}, Symbol(), cycle, { $capstan: 1 }, { "\0": 1 }]) {
    assert.throws(() => encode({ list: [value] }, "payload"), { name: "EncodingError", message: /payload\.list\[0\]/ });
  }
});

test("an instance that has only fields is stored as their object", () => {
  class Point {
    x = 1;
    y = undefined;
  }
  assert.equal(encode(new Point(), "value").text, '{"x":1}');
});

test("whatever is thrown can be stored", () => {
  const unreadable = new Proxy({}, { get: () => assert.fail() });
  for (const thrown of [null, undefined, "a\0", 1n, Symbol(), { a: 1n }, Object.create(null), unreadable]) {
    assert.equal(typeof decode(encode(toStored(thrown), "error").text).message, "string");
  }
  class Declined extends Error {}
  assert.equal(toStored(new Declined("no")).name, "Declined");
});

test("durations are read as people write them", () => {
  const read = (duration) => milliseconds(duration, "delay");
  assert.deepEqual([5, "500ms", " 1.5 Seconds ", "1h30m", "1 day, 2 hours"].map(read), [5, 500, 1500, 54e5, 936e5]);
  for (const bad of ["30", "", "soon", "5 parsecs", -1, NaN, null]) assert.throws(() => read(bad), /delay must be/);
});
