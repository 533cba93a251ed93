import { z } from 'zod';
import type { McpTarget } from '../domain/spec/config.js';
import { defineTool, type Tool } from './tool.js';

/** The SDK is loaded only by an episode that has an MCP server. */
export const mcpClient = () => import('./mcp-client.js');

/** A stdio server runs in the agent's working copy, so what it changes there is checkpointed like any command. */
export function mcpTool(target: McpTarget, hasCopy: boolean): Tool {
  const common = {
    description: '',
    // The server checks the input against its own schema.
    input: z.record(z.string(), z.unknown()),
    label: () => `${target.server}: ${target.tool}`,
  };
  const tool = hasCopy
    ? defineTool({ ...common, place: 'copy', mutates: true, run: (input, { copy, mcp }) => mcp(target, input, copy) })
    : defineTool({ ...common, place: 'memory', run: (input, { mcp }) => mcp(target, input) });
  return tool as Tool;
}
