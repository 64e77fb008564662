/** Scripts depend on these. */
export const EXIT = {
  ok: 0,
  failed: 1,
  usage: 2,
  notFound: 3,
  unreachable: 4,
  timeout: 5,
  blocked: 6,
  waiting: 7,
  suspended: 8,
  changes: 9,
} as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Ends a command with this code. Without a message, the command has already said why. */
export class CommandError extends Error {
  override readonly name = 'CommandError';
  readonly code: ExitCode;

  constructor(code: ExitCode, message = '') {
    super(message);
    this.code = code;
  }
}

export function exitCodeOf(error: unknown): ExitCode {
  return error instanceof CommandError ? error.code : EXIT.failed;
}

/** The lowest code but 0, so that a failure is never hidden behind a resource that only waits. */
export function combineExitCodes(codes: readonly ExitCode[]): ExitCode {
  return codes.filter((code) => code !== EXIT.ok).sort((a, b) => a - b)[0] ?? EXIT.ok;
}
