/** Follows a program's log file, and prints its JSON lines for a person. */
import { closeSync, openSync, readSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { print, type Colour, type Text } from '../../../cli/client/output.ts';
import { parseLogLine, type LogLine } from '../log-lines.ts';

const POLL = 100;
const COLOURS: Record<string, Colour> = { debug: 'dim', warn: 'yellow', error: 'red', fatal: 'red' };

/** These repeat the resource's name, or identify a Temporal task. The log file has them. */
const HIDDEN = ['controller', 'runId', 'component', 'taskQueue'];

/** Temporal's SDK reports this at length, but it is what any change of a pass's steps leads to. */
const REPLACED_RUN = /^Failing workflow due to nondeterminism/;

export class LogPrinter {
  readonly #file: number;
  readonly #decoder = new StringDecoder();
  readonly #buffer = Buffer.alloc(64 * 1024);
  readonly #timer = setInterval(() => this.flush(), POLL);
  #unfinished = '';

  constructor(file: string) {
    this.#file = openSync(file, 'a+');
  }

  /** Prints the complete lines that are new. */
  flush(): void {
    for (let size; (size = readSync(this.#file, this.#buffer)) > 0;) {
      const lines = (this.#unfinished + this.#decoder.write(this.#buffer.subarray(0, size))).split('\n');
      this.#unfinished = lines.pop() ?? '';
      for (const parts of lines.flatMap(formatLogLine)) print(...parts);
    }
  }

  close(): void {
    clearInterval(this.#timer);
    this.flush();
    closeSync(this.#file);
  }
}

/** Returns the lines to print. Output that is not Steward's JSON, such as that of `console.log`, stays as it is. */
export function formatLogLine(text: string): Text[][] {
  const line = parseLogLine(text);
  if (!line) return [[text]];
  const calm = {
    level: 'info',
    time: line.time,
    msg: 'a run does not replay on the new code, so a new run replaces it',
  };
  const { level, time, msg, resource, stack, ...fields }: LogLine = REPLACED_RUN.test(line.msg) ? calm : line;
  const details = Object.entries(fields)
    .filter(([name]) => resource === undefined || !HIDDEN.includes(name))
    .map(
      ([name, value]) => ` ${name}=${typeof value === 'string' && /^\S+$/.test(value) ? value : JSON.stringify(value)}`,
    );
  const first: Text[] = [
    { text: `${new Date(time).toTimeString().slice(0, 8)} `, colour: 'dim' },
    { text: `${level.padEnd(5)} `, colour: COLOURS[level] },
    { text: typeof resource === 'string' ? `${resource}: ` : '', colour: 'bold' },
    msg,
    { text: details.join(''), colour: 'dim' },
  ];
  return [first, ...(typeof stack === 'string' ? stack.split('\n').map((frame) => [`    ${frame}`]) : [])];
}
