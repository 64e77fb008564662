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
