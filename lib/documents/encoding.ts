export type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

const UTF16_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** Like kubectl, converts UTF-16 that has a byte-order mark, which is what `>` writes in Windows PowerShell. */
export async function* asUtf8(chunks: Chunks): AsyncGenerator<Buffer> {
  let head: Buffer = Buffer.alloc(0);
  let utf16;
  for await (let chunk of chunks) {
    if (head.length < 2) {
      head = head.length > 0 ? Buffer.concat([head, chunk]) : chunk;
      if (head.length < 2) continue;
      const encoding = UTF16_MARKS[head.toString('hex', 0, 2)];
      if (encoding) utf16 = new TextDecoder(encoding);
      chunk = head;
    }
    yield utf16 ? Buffer.from(utf16.decode(chunk, { stream: true })) : chunk;
  }
  if (utf16) yield Buffer.from(utf16.decode());
  if (head.length < 2) yield head;
}
