/** All command output is escaped here, because much of it is text that any user of the cluster could have written. */
import { styleText } from 'node:util';
import { dump } from 'js-yaml';
import { formatDuration, HOUR, MINUTE, SECOND } from '../../resources/duration.ts';

/** A value of `-o`. `wide` is a table with more columns, and `name` is one resource's name on each line. */
export type Format = 'table' | 'wide' | 'name' | DataFormat;
export type DataFormat = 'json' | 'yaml';

export type Colour = 'green' | 'yellow' | 'red' | 'cyan' | 'dim' | 'bold';
export type Text = string | { text: string; colour: Colour | undefined };

/** Characters that could move the cursor, change the window's title or reorder a line. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Returns the text as one line, with terminal control characters escaped. */
function printable(text: string): string {
  return text.replace(/\r\n|[\t\n\r]/g, ' ').replace(UNSAFE, escaped);
}

const COLOURS: Record<string, Colour> = {
  converged: 'green',
  reconciling: 'cyan',
  running: 'cyan',
  waiting: 'yellow',
  deleting: 'yellow',
  blocked: 'red',
  retrying: 'red',
  failed: 'red',
  suspended: 'dim',
};

/** A phase or an outcome, in its colour. */
export function badge(word: string): Text {
  return { text: word, colour: COLOURS[word.toLowerCase()] };
}

const plain = (part: Text) => printable(typeof part === 'string' ? part : part.text);

function render(part: Text): string {
  const coloured = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  if (typeof part === 'string' || !part.colour || !coloured) return plain(part);
  return styleText(part.colour, plain(part), { validateStream: false });
}

export function print(...parts: Text[]): void {
  process.stdout.write(`${parts.map(render).join('')}\n`);
}

/** Prints to standard error, so that the message stays out of piped output. */
export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function isData(format: Format): format is DataFormat {
  return format === 'json' || format === 'yaml';
}

/** @param streamed More values follow, so each is one line of JSON or one YAML document. */
export function printData(format: DataFormat, value: unknown, { streamed = false } = {}): void {
  const json = JSON.stringify(value, null, streamed ? undefined : 2);
  const text = format === 'json' ? `${json}\n` : `${streamed ? '---\n' : ''}${yamlOf(json)}`;
  process.stdout.write(escapeKeepingLines(text));
}

export function printJson(value: unknown): void {
  printData('json', value);
}

/** Starts from the JSON, so that both formats hold the same data. */
function yamlOf(json: string): string {
  // YAML reads an escape only between double quotes.
  const forceQuotes = escapeKeepingLines(json) !== json;
  return dump(JSON.parse(json), { lineWidth: -1, quoteStyle: 'double', forceQuotes });
}

/** `JSON.stringify` and `dump` escape only some of the unsafe characters. */
function escapeKeepingLines(text: string): string {
  return text.replace(UNSAFE, (character) => (character === '\n' ? '\n' : escaped(character)));
}

/** Aligned columns. They keep their width from one `print` to the next, unless a cell needs more. */
export class Table {
  readonly #widths: number[] = [];

  print(rows: readonly (readonly Text[])[]): void {
    for (const row of rows) {
      row.slice(0, -1).forEach((cell, at) => (this.#widths[at] = Math.max(this.#widths[at] ?? 0, plain(cell).length)));
    }
    const pad = (cell: Text, at: number) =>
      render(cell) + ' '.repeat(Math.max(0, (this.#widths[at] ?? 0) - plain(cell).length));
    process.stdout.write(rows.map((row) => `${row.map(pad).join('   ').trimEnd()}\n`).join(''));
  }
}

export function printTable(rows: readonly (readonly Text[])[]): void {
  new Table().print(rows);
}

/** Returns text such as `5m ago` or `in 30s`. */
export function relativeTime(time: string, now = Date.now()): string {
  const distance = Date.parse(time) - now;
  const size = Math.abs(distance);
  if (size < SECOND) return 'now';
  const unit = size < 10 * MINUTE ? SECOND : size < 10 * HOUR ? MINUTE : HOUR;
  const span = size < 48 * HOUR ? formatDuration(size - (size % unit)) : `${Math.floor(size / (24 * HOUR))}d`;
  return distance < 0 ? `${span} ago` : `in ${span}`;
}
