/** Users' scripts depend on these numbers. */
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

export const EXIT_BY_OUTCOME = {
  converged: EXIT.ok,
  waiting: EXIT.waiting,
  blocked: EXIT.blocked,
  failed: EXIT.failed,
};

/** Ends a command with this code. Leave out the message if the command has already printed the reason. */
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

/** Whether a server was unreachable or did not answer. */
export function isOutage(error: unknown): boolean {
  return exitCodeOf(error) === EXIT.unreachable || exitCodeOf(error) === EXIT.timeout;
}

/** Returns the lowest non-zero code, so that a resource that is only waiting never hides a failure. */
export function combineExitCodes(codes: readonly ExitCode[]): ExitCode {
  return codes.filter((code) => code !== EXIT.ok).sort((a, b) => a - b)[0] ?? EXIT.ok;
}
