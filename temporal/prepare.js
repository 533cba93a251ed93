/** Readies a cluster for Pawl: the namespace that TEMPORAL_* names, and the bucket of PAWL_STORE. Safe to repeat. */
import { setTimeout as sleep } from 'node:timers/promises';
import { CreateBucketCommand, HeadBucketCommand, NotFound } from '@aws-sdk/client-s3';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { bucketOf, s3Client } from '../dist/platform/store/s3.js';
import { outsideServer } from '../dist/runtime/client/outside.js';
import { prepareNamespace } from '../dist/runtime/server/namespace.js';

const ALREADY_EXISTS = 6;
const PATIENCE_MS = 120_000;

/** A server opens its port before it can serve, and takes some seconds to know a new namespace. */
async function patiently(attempt) {
  const deadlineMs = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadlineMs) throw error;
      console.error(`Not yet: ${error.message}`);
      await sleep(1000);
    }
  }
}

async function createNamespace({ connectionOptions, namespace = 'default' }) {
  const connection = await Connection.connect(connectionOptions);
  try {
    await connection.workflowService
      .registerNamespace({ namespace, workflowExecutionRetentionPeriod: msToTs('1 day') })
      .catch((error) => {
        if (error.code !== ALREADY_EXISTS) throw error;
      });
    await prepareNamespace(connection, namespace);
  } finally {
    await connection.close();
  }
  console.log(`The namespace ${namespace} is ready.`);
}

async function createBucket(Bucket) {
  const client = s3Client(process.env);
  await client.send(new HeadBucketCommand({ Bucket })).catch((error) => {
    if (!(error instanceof NotFound)) throw error;
    return client.send(new CreateBucketCommand({ Bucket }));
  });
  console.log(`The bucket ${Bucket} is ready.`);
}

const target = outsideServer(process.env);
if (!target) throw new Error('Set TEMPORAL_ADDRESS to the server to prepare.');
const bucket = process.env.PAWL_STORE?.startsWith('s3://') && bucketOf(process.env.PAWL_STORE).bucket;
await Promise.all([patiently(() => createNamespace(target)), bucket && patiently(() => createBucket(bucket))]);
