/** `kube-steward/testing`. Every export is public, stable API. */
import './require-node.ts';

export { eventually } from './eventually.ts';
export type { Handle, Managed } from './handles.ts';
export { runPass } from './pass/run-pass.ts';
export type {
  FakeServices,
  NextPassOptions,
  PassOutcome,
  PassReport,
  RunPassOptions,
  TestManifest,
} from './pass/types.ts';
export { startStack, useStack, type TestStack } from './stack.ts';
export { sweep } from './sweep/sweep.ts';
export type { Scenario } from './sweep/trial.ts';
