export type Result = 'ok' | 'warning' | 'failed' | 'skipped';

export interface CheckResult {
  result: Result;
  /** What was looked at: a server, a kind, a role, a queue, a controller, `here` or `workers`. */
  subject: string;
  message: string;
  remedy?: string | undefined;
}

export interface Finding extends CheckResult {
  check: string;
}

export const ok = (subject: string, message: string): CheckResult => ({ result: 'ok', subject, message });

export const skipped = (subject: string, message: string): CheckResult => ({ result: 'skipped', subject, message });

export function failed(subject: string, message: string, remedy: string): CheckResult {
  return { result: 'failed', subject, message, remedy };
}

export function warning(subject: string, message: string, remedy: string): CheckResult {
  return { result: 'warning', subject, message, remedy };
}

/** Where the roles run, as far as is known. It decides what a lack on this machine means. */
export type WorkerLocation = 'here' | 'elsewhere' | 'unknown';

/** For something that this shell lacks, and that the workers may well have. */
export function missingLocally(location: WorkerLocation, problem: string, remedy: string): CheckResult {
  switch (location) {
    case 'here':
      return failed('here', problem, remedy);
    case 'unknown':
      return warning('here', problem, `${remedy} This matters only if the role is to run here.`);
    case 'elsewhere':
      return skipped('here', 'not set up for the workers, which have their own; --local judges this shell');
  }
}

/** `a`, or `a and 2 more`. */
export function firstOf([first = '', ...rest]: readonly string[]): string {
  return rest.length > 0 ? `${first} and ${rest.length} more` : first;
}
