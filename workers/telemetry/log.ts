import { pino, type Level, type Logger } from 'pino';

export type { Logger };

/** Logs JSON lines to standard output. A line about one resource has its workflow ID as `resource`. */
export function createLogger(level: Level): Logger {
  return pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  });
}
