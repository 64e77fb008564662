import { truncate } from '../../../../index.ts';

const MAX_CAUSES = 30;
const MAX_QUOTE_LENGTH = 300;

/** A bundle cannot be rendered. The message goes into a status, so it quotes only names, and never a Secret's values. */
export class RenderError extends Error {
  override readonly name = 'RenderError';
  readonly reason: 'UnsupportedBundle' | 'InvalidConfiguration';

  constructor(reason: RenderError['reason'], message: string) {
    super(message);
    this.reason = reason;
  }
}

export function unsupportedBundle(name: string, causes: readonly string[]): RenderError {
  const wayOut = 'Choose another version of the package, or ask its authors to change the bundle';
  return new RenderError('UnsupportedBundle', `the bundle ${name} is not supported: ${listCauses(causes)}. ${wayOut}`);
}

export function listCauses(causes: readonly string[]): string {
  const distinct = [...new Set(causes)];
  const rest = distinct.length > MAX_CAUSES ? [`and ${distinct.length - MAX_CAUSES} more`] : [];
  return [...distinct.slice(0, MAX_CAUSES), ...rest].join('; ');
}

/** A bundle's text can be of any length, and a message has to fit in a status. */
export function quote(text = ''): string {
  return JSON.stringify(truncate(text, MAX_QUOTE_LENGTH));
}
