/** Exits 0 if the worker whose metrics are at the given URL has a poll for activities open. */
const metrics = await (await fetch(process.argv[2])).text();
process.exitCode = /^temporal_num_pollers\{.*poller_type="activity_task".*\} [1-9]/m.test(metrics) ? 0 : 1;
