import { existsSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Program } from '../../workers/program/program.ts';
import type { SandboxRegistry } from './registry.ts';
import type { Simulator } from './simulators/simulator.ts';
import type { Stack } from './stack/index.ts';
import type { Workspace } from './stack/workspace.ts';

/** One controller's part of the sandbox. */
export interface Demo {
  /** Its file in `examples/`. */
  manifest: string;
  /** The IDs of the workflows that the example starts. */
  workflows: string[];
  /** The settings that Steward needs for this demo. */
  env?: Record<string, string>;
  /** The simulated external systems. The sandbox lists them for the user. */
  simulated?: Simulated[];
  /** Runs once, after the manifest is applied. */
  prepare?(stack: Stack): Promise<unknown>;
  /** Returns a line that shows what the controller has done, or a falsy value until it has done it. */
  result(stack: Stack): Promise<string | undefined>;
  /** Runs once, after the first result, to do what a missing part of the cluster would then do. */
  afterResult?(stack: Stack): Promise<unknown>;
  /** Shell commands to try, keyed by a title. */
  tryThis: Record<string, string[]>;
}

export interface Simulated {
  name: string;
  simulator: Simulator;
  /** The file in which `state` is saved across restarts. */
  file: string;
  state: () => unknown;
}

/** Starts anything that the demo needs in addition to the stack. It may use the simulators of the `earlier` demos. */
export type DemoFactory = (workspace: Workspace, registry: SandboxRegistry, earlier: readonly Demo[]) => Promise<Demo>;

export const EXAMPLES = path.join(import.meta.dirname, '../../examples');

/** Loads the `demo` export of each project's `node/demo.ts`. That file is optional, and only the sandbox loads it. */
export async function loadDemos({ controllerFiles }: Program): Promise<DemoFactory[]> {
  const files = controllerFiles.map((file) => path.join(path.dirname(file), 'node', `demo${path.extname(file)}`));
  const loading = [...new Set(files)].filter(existsSync).map((file) => import(pathToFileURL(file).href));
  return (await Promise.all(loading)).map(({ demo }: { demo: DemoFactory }) => demo);
}
