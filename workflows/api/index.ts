/** What a controller's module imports from `kube-steward`. All of it can run in a workflow, and all of it is a promise. */
export { isCancellation } from '@temporalio/workflow';
export type { Call } from '../../activities/call.ts';
export type { Environment } from '../../resources/environment.ts';
export { BlockedError, RetryLaterError, StaleError } from '../../resources/errors.ts';
export { defineKind, type Kind } from '../../resources/kind.ts';
export { controlledBy, type ResourceOf } from '../../resources/object.ts';
export { defineController, follow, type Controller, type Pass } from './controller.ts';
export { blocked, converged, waiting, type Outcome } from './outcome.ts';
export { defineService, read, write, type Service } from './service.ts';
