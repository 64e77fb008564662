/**
 * Yields the complete lines of a UTF-8 stream. `readline` is unsuitable: it also splits at U+2028, which JSON may
 * contain, and it yields a last line that a dropped connection has truncated.
 */
export async function* lines(stream: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const chunk of stream) {
    const parts = decoder.decode(chunk, { stream: true }).split('\n');
    parts[0] = rest + parts[0];
    rest = parts.pop() ?? '';
    yield* parts;
  }
}
