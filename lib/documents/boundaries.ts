/**
 * Finds the end of a document without parsing it. Call it with the bytes from the document's start each time more
 * arrive. It returns the document's length once that is known, and the next call then starts the next document.
 */
export type Boundary = (bytes: Buffer) => number | undefined;

const code = (character: string) => character.charCodeAt(0);
const [NEWLINE, QUOTE, BACKSLASH, PERCENT] = [code('\n'), code('"'), code('\\'), code('%')];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [code('{'), code('}'), code('['), code(']')];

export const isSpace = (byte: number) => byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;

/** Like Kubernetes, cuts before each line that starts with `---`. No scalar can hold such a line. */
export function yamlBoundary(): Boundary {
  const marker = Buffer.from('\n---');
  let from = 0;
  return (bytes) => {
    for (let at = bytes.indexOf(marker, from); at >= 0; at = bytes.indexOf(marker, at + 1)) {
      const next = bytes[at + marker.length];
      const followsDirective = bytes[at === 0 ? 0 : bytes.lastIndexOf(NEWLINE, at - 1) + 1] === PERCENT;
      if (next === undefined || !isSpace(next) || followsDirective) continue;
      from = 0;
      return at + 1;
    }
    from = Math.max(0, bytes.length - marker.length);
    return undefined;
  };
}

/** Cuts where the brackets balance. `tooDeep` is called at the bracket that opens more than `maxDepth` levels. */
export function jsonBoundary(maxDepth: number, tooDeep: () => never): Boundary {
  const start = { at: 0, depth: 0, quoted: false };
  let saved = start;
  return (bytes) => {
    let { at, depth, quoted } = saved;
    saved = start;
    for (const { length } = bytes; at < length; at++) {
      const byte = bytes[at];
      if (quoted) {
        if (byte === BACKSLASH) at++;
        else if (byte === QUOTE) quoted = false;
        // A quote is missing. Cut here so that the parser reports it before the rest of the file is misread.
        else if (byte === NEWLINE) return at + 1;
      } else if (byte === QUOTE) {
        quoted = true;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (++depth > maxDepth) tooDeep();
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        if (--depth <= 0) return at + 1;
      }
    }
    saved = { at, depth, quoted };
    return undefined;
  };
}
