export type Result = 'ok' | 'warning' | 'failed' | 'skipped';

export interface CheckResult {
  result: Result;
  /** What was checked: a server, a kind, a role, a queue, a controller, `here` or `workers`. */
  subject: string;
  message: string;
  remedy?: string | undefined;
}

export type Finding = CheckResult & { check: string };

export const ok = (subject: string, message: string): CheckResult => ({ result: 'ok', subject, message });

export const skipped = (subject: string, message: string): CheckResult => ({ result: 'skipped', subject, message });

export function failed(subject: string, message: string, remedy: string): CheckResult {
  return { result: 'failed', subject, message, remedy };
}

export function warning(subject: string, message: string, remedy: string): CheckResult {
  return { result: 'warning', subject, message, remedy };
}

/** Where the roles run, if known. This decides how serious it is when something is missing on this machine. */
export type WorkerLocation = 'here' | 'elsewhere' | 'unknown';

/** The result for something that is missing in this shell, but that the workers may have. */
export function missingLocally(location: WorkerLocation, problem: string, remedy: string): CheckResult {
  switch (location) {
    case 'here':
      return failed('here', problem, remedy);
    case 'unknown':
      return warning('here', problem, `${remedy} This matters only if the role will run here.`);
    case 'elsewhere':
      return skipped('here', 'missing in this shell, but the workers run elsewhere; use --local if they run here');
  }
}

/** Returns text such as `a` or `a and 2 more`. */
export function firstOf([first = '', ...rest]: readonly string[]): string {
  return rest.length > 0 ? `${first} and ${rest.length} more` : first;
}
