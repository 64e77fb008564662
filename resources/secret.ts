/** References to secret values. A pass handles only these, because everything that it handles enters its history. */

/** Names one value of a Secret. */
export interface SecretRef {
  /** The Secret's namespace. In `applySecret`, the default is that of the Secret that is applied. */
  namespace?: string | undefined;
  /** The Secret's name. */
  name: string;
  /** The key in the Secret's `data`. */
  key: string;
}

/** A value for `applySecret`: text that is not secret, a copy of another Secret's value, or `generated()`. */
export type SecretValue = string | SecretRef | { generatedLength: number };

/** Stands for random letters and digits, by default 32. They are generated only if the Secret lacks the key. */
export function generated(length = 32): SecretValue {
  if (!Number.isInteger(length) || length < 1 || length > 4096) {
    throw new RangeError(`generated() takes a length from 1 to 4096, but got ${String(length)}`);
  }
  return { generatedLength: length };
}
