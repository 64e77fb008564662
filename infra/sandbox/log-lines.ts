/** Reads the JSON lines that a program logs. */
import { isRecord } from '../../resources/json.ts';

export interface LogLine extends Record<string, unknown> {
  level: string;
  time: string;
  msg: string;
}

/** Returns undefined for other output, such as that of `console.log`. */
export function parseLogLine(line: string): LogLine | undefined {
  try {
    const value: unknown = JSON.parse(line);
    const isLine = isRecord(value) && ['level', 'time', 'msg'].every((key) => typeof value[key] === 'string');
    return isLine ? (value as LogLine) : undefined;
  } catch {
    return undefined;
  }
}
