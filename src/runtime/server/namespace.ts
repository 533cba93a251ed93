import type { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { SEARCH_ATTRIBUTES } from '../../domain/control/temporal.js';

/** The default of one day would erase the audit log. */
const RETENTION_DAYS = 36_500;
const INDEXED_VALUE_TYPES = { KEYWORD: 2, INT: 3, DOUBLE: 4 } as const;

/** Keeps histories for good, and registers the search attributes that episodes are listed by. Safe to repeat. */
export async function prepareNamespace(connection: Connection, namespace: string): Promise<void> {
  const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace });
  const missing = SEARCH_ATTRIBUTES.filter(({ name }) => !(name in customAttributes));
  if (missing.length > 0) {
    const searchAttributes = Object.fromEntries(missing.map(({ name, type }) => [name, INDEXED_VALUE_TYPES[type]]));
    await connection.operatorService.addSearchAttributes({ namespace, searchAttributes });
  }
  const config = { workflowExecutionRetentionTtl: msToTs(`${RETENTION_DAYS} days`) };
  await connection.workflowService.updateNamespace({ namespace, config });
}
