/**
 * The complete lines of a UTF-8 stream. `readline` will not do: it also breaks at U+2028, which JSON may hold, and it
 * hands out a last line that a dropped connection cut short.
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
