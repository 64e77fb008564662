/** The code that a worker runs for one controller. */
export interface Build {
  id: string;
  /** When the worker started, in epoch milliseconds. The build that started later counts as the newer one. */
  startedAt: number;
}

export function isNewerBuild(build: Build, than: Build | undefined): boolean {
  return !than || (build.id !== than.id && build.startedAt > than.startedAt);
}

/** One controller's configuration. Workflows cannot read the environment, so each pass's first read returns it. */
export interface ControllerConfig<Settings = unknown> {
  /** What the controller's `settings` function returned. */
  settings: Settings;
  /** The environment variables that the controller requires and that are not set. */
  missing: string[];
  /** If true, every pass is a dry run: it describes its writes instead of making them. */
  observeOnly?: boolean | undefined;
}
