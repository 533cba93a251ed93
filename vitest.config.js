import { defineConfig } from 'vitest/config';

const minutes = (count) => count * 60_000;
const project = (name, include, timeoutMs, exclude = []) => ({
  test: { name, include, exclude, testTimeout: timeoutMs, hookTimeout: timeoutMs },
});

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      project('quick', ['tests/**/*.test.js'], minutes(3), ['tests/real/**', 'tests/soak/**', 'tests/fixtures/**']),
      project('real', ['tests/real/**/*.test.js'], minutes(15)),
      project('chaos', ['tests/soak/**/*.test.js'], minutes(120)),
    ],
  },
});
