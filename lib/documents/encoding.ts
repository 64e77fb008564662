import { TextDecoder } from 'node:util';
import { codeOf } from '../../resources/errors.ts';
import { DocumentError } from './limits.ts';

const UTF8_MARK = Buffer.from([0xef, 0xbb, 0xbf]);
const UTF16_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** Drops a byte-order mark, and converts UTF-16, which is what `>` writes in Windows PowerShell. */
export async function* asUtf8(file: string, chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
  let head: Buffer | undefined = Buffer.alloc(0);
  let utf16: TextDecoder | undefined;
  try {
    for await (let chunk of chunks) {
      if (head) {
        chunk = head = head.length > 0 ? Buffer.concat([head, chunk]) : chunk;
        if (head.length < UTF8_MARK.length) continue;
        const encoding = UTF16_MARKS[head.toString('hex', 0, 2)];
        if (encoding) utf16 = new TextDecoder(encoding, { fatal: true });
        if (UTF8_MARK.equals(head.subarray(0, UTF8_MARK.length))) chunk = head.subarray(UTF8_MARK.length);
        head = undefined;
      }
      yield utf16 ? Buffer.from(utf16.decode(chunk, { stream: true })) : chunk;
    }
    utf16?.decode();
  } catch (error) {
    if (codeOf(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw new DocumentError(`${file}: starts as UTF-16 but is not; save it as UTF-8`);
  }
  if (head && !(head.toString('hex') in UTF16_MARKS)) yield head;
}
