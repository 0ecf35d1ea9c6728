export default { test: { include: ["*.vitest.js"], testTimeout: 60_000, hookTimeout: 60_000, cache: false } };
