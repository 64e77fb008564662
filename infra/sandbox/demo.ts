import { existsSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Program } from '../../workers/program/program.ts';
import type { SandboxRegistry } from './registry.ts';
import type { Simulator } from './simulators/simulator.ts';
import type { Stack } from './stack/index.ts';
import type { Site } from './stack/site.ts';

/** One controller's part of the sandbox. */
export interface Demo {
  /** Its file in `examples/`. */
  manifest: string;
  /** The workflows that the example brings about. */
  workflows: string[];
  /** Steward's settings for it. */
  env?: Record<string, string>;
  /** What stands in for an outside system. The user is told of each. */
  simulated?: Simulated[];
  /** Runs once, after the manifest is applied. */
  prepare?(stack: Stack): Promise<unknown>;
  /** What the controller has brought about. Falsy until it has. */
  result(stack: Stack): Promise<string | undefined>;
  /** Shell commands to try, by what they show. */
  tryThis: Record<string, string[]>;
}

export interface Simulated {
  name: string;
  simulator: Simulator;
  /** Where `state` is kept across restarts. */
  file: string;
  state: () => unknown;
}

/** Starts whatever the demo needs beside the stack. */
export type DemoFactory = (site: Site, registry: SandboxRegistry) => Promise<Demo>;

export const EXAMPLES = path.join(import.meta.dirname, '../../examples');

/** A project's demo is the export `demo` of its `node/demo.ts`. Only the sandbox loads it, and a project may have none. */
export async function loadDemos({ controllerFiles }: Program): Promise<DemoFactory[]> {
  const files = controllerFiles.map((file) => path.join(path.dirname(file), 'node', `demo${path.extname(file)}`));
  const loading = [...new Set(files)].filter(existsSync).map((file) => import(pathToFileURL(file).href));
  return (await Promise.all(loading)).map(({ demo }: { demo: DemoFactory }) => demo);
}
