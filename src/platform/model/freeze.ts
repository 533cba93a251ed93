import type { ModelInfo } from '@anthropic-ai/sdk/resources/models';
import { BadInput } from '../../domain/common/errors.js';
import type { FrozenModel } from '../../domain/spec/config.js';
import type { ModelChoice, Spec } from '../../domain/spec/spec.js';
import { completePrice, findListing } from './catalogue.js';

const UNKNOWN_CONTEXT_TOKENS = 32_768;
const UNKNOWN_OUTPUT_TOKENS = 32_000;
/** Claude 4.6 and later. It decides only when the server does not tell. */
const THINKS_ADAPTIVELY = /^claude-[a-z]+-(4-[6-9]|[5-9])(-|$)/;

/** Fixes a model's price and limits for a whole episode. `told` is what its server says of it. */
export async function freezeModel(
  choice: ModelChoice,
  prices: Spec['prices'],
  told: Partial<ModelInfo>,
): Promise<FrozenModel> {
  checkServed(choice, told);
  const listing = await findListing(choice.model);
  const stated = Object.hasOwn(prices, choice.model) ? prices[choice.model] : undefined;

  // One price holds for the episode, so a conversation stays below a dearer tier unless the spec asks for more.
  const long = stated ? undefined : listing?.long;
  const window = told.max_input_tokens || listing?.contextTokens || UNKNOWN_CONTEXT_TOKENS;
  const wanted = choice.contextTokens ?? Math.min(window, long?.fromTokens ?? Infinity);
  const contextTokens = Math.min(wanted, told.max_input_tokens || Infinity);
  const listed = long && contextTokens > long.fromTokens ? long.price : listing?.price;

  const price = stated ? completePrice(stated) : listed;
  if (!price) {
    throw new BadInput(
      `Pawl has no price for "${choice.model}", so it cannot keep the budget. Add dollars per million tokens to the ` +
        `spec (0 for a model of your own): prices: {${JSON.stringify(choice.model)}: {input: 1, output: 5}}`,
    );
  }
  return {
    ...choice,
    price,
    contextTokens,
    maxOutputTokens: Math.min(told.max_tokens || UNKNOWN_OUTPUT_TOKENS, Math.floor(contextTokens / 4)),
    adaptive: told.capabilities?.thinking?.types?.adaptive?.supported ?? THINKS_ADAPTIVELY.test(choice.model),
  };
}

function checkServed({ model, effort }: ModelChoice, told: Partial<ModelInfo>): void {
  if (told.lifecycle === 'retired')
    throw new BadInput(`The model ${model} is retired. Choose another under \`models\`.`);
  const efforts = told.capabilities?.effort;
  if (effort && efforts && !efforts[effort]?.supported) {
    throw new BadInput(`The model ${model} does not take effort "${effort}". Lower it or leave it out.`);
  }
}
