import { expect, test } from 'vitest';
import { startVerifier } from '../support/verifier.js';

/** Each benchmark sleeps, so its time has a floor however busy the machine is. */
async function scoresOf(files, spec, slower) {
  const verifier = await startVerifier(files, spec);
  const baseline = await verifier.run();
  expect(baseline).toMatchObject({ status: 'passed', cases: { length: 2 } });
  return [baseline.score, (await verifier.run(slower, { baseline })).score];
}

test('`metric` reads Go benchmarks', async () => {
  const work = (pause) => ({
    'work.go': `package m\nimport "time"\nfunc Work() { time.Sleep(${pause} * time.Microsecond) }`,
  });
  const files = {
    ...work(100),
    'go.mod': 'module example.com/m\ngo 1.21\n',
    'work_test.go': `package m
      import "testing"
      func BenchmarkOnce(b *testing.B) { for i := 0; i < b.N; i++ { Work() } }
      func BenchmarkTwice(b *testing.B) { for i := 0; i < b.N; i++ { Work(); Work() } }`,
  };
  const run = 'go test -run none -bench . -benchmem -benchtime 10x';
  const stage = { kind: 'command', run, direction: 'minimize', metric: String.raw`([\d.]+) (ns)/op`, combine: 'sum' };
  const [quick, slow] = await scoresOf(files, { setup: 'go test -run none', verifier: [stage] }, work(100_000));
  expect(quick).toBeGreaterThan(0.3);
  expect(slow).toBeGreaterThan(Math.max(300, quick));
  expect(slow).toBeLessThan(300_000);
});

test('`metric` reads Criterion, whose unit changes with the time', async () => {
  const work = (pause) => ({
    'src/lib.rs': `pub fn work() { std::thread::sleep(std::time::Duration::from_micros(${pause})) }`,
  });
  const files = {
    ...work(200),
    '.gitignore': 'target\nCargo.lock\n',
    'Cargo.toml': `[package]
      name = "m"
      version = "0.1.0"
      edition = "2021"
      [dev-dependencies]
      criterion = { version = "0.5", default-features = false, features = ["cargo_bench_support"] }
      [[bench]]
      name = "work"
      harness = false
      [profile.bench]
      opt-level = 0`,
    'benches/work.rs': `use criterion::{criterion_group, criterion_main, Criterion};
      fn all(c: &mut Criterion) {
        c.bench_function("once", |b| b.iter(m::work));
        c.bench_function("twice, under a name that takes a line of its own", |b| b.iter(|| { m::work(); m::work() }));
      }
      criterion_group!(benches, all);
      criterion_main!(benches);`,
  };
  const stage = {
    kind: 'command',
    run: 'cargo bench --offline --bench work -- --warm-up-time 0.1 --measurement-time 0.2 --sample-size 10 --nresamples 1001',
    direction: 'minimize',
    metric: String.raw`time:\s+\[\S+ \S+ (\S+) (\S+) `,
    combine: 'geomean',
  };
  const [quick, slow] = await scoresOf(files, { setup: 'cargo bench --no-run', verifier: [stage] }, work(50_000));
  expect(quick).toBeGreaterThan(0.28);
  expect(slow).toBeGreaterThan(Math.max(70, quick));
});
