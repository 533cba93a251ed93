/** Format 1 named the parts of three activities' inputs and results otherwise. These are the parts that an audit reads. */
interface Format1Parts {
  terms?: { charter: unknown };
  closing?: { harvest: unknown };
  standing?: unknown;
}

export function fromFormat1<Call extends { name?: string | null; input: unknown; result: unknown }>(call: Call): Call {
  const [input, result] = [call.input, call.result] as (Format1Parts | undefined)[];
  if (call.name === 'freeze' && result?.terms) return { ...call, result: { ...result, config: result.terms.charter } };
  if (call.name === 'archiveRound' && input?.closing)
    return { ...call, input: { ...input, finished: input.closing.harvest } };
  if (call.name === 'amend' && input?.standing) return { ...call, input: { ...input, before: input.standing } };
  return call;
}
