/** The code that a worker runs for one controller. */
export interface Build {
  id: string;
  /** When the worker started, in epoch milliseconds. Of two builds, the one that was started later counts as the newer. */
  startedAt: number;
}

export function isNewerBuild(build: Build, than: Build | undefined): boolean {
  return !than || (build.id !== than.id && build.startedAt > than.startedAt);
}

/** How this process runs one controller. A workflow cannot read the environment, so each pass's first read brings it. */
export interface ControllerConfig<Settings = unknown> {
  settings: Settings;
  /** The variables without which the controller cannot work, and which are not set. */
  missing: string[];
  /** Every pass is a plan. */
  observeOnly?: boolean | undefined;
}
