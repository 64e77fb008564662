/** The public, stable API for a controller's code. Everything here is safe to import in workflow code. */
export { isCancellation } from '@temporalio/workflow';
export type { Call, Manifests } from '../../activities/call.ts';
export type { FieldChange, PlannedStep } from '../../resources/changes.ts';
export { conditionsSchema, findCondition, withCondition, type Condition } from '../../resources/conditions.ts';
export { formatDuration, HOUR, MINUTE, parseDuration, SECOND } from '../../resources/duration.ts';
export type { Environment } from '../../resources/environment.ts';
export { BlockedError, messageOf, RetryLaterError, StaleError } from '../../resources/errors.ts';
export { objectReferenceOf, truncate, type Event } from '../../resources/event.ts';
export type { HealthStyle } from '../../resources/health.ts';
export { createMergePatch, deepEqual, isRecord } from '../../resources/json.ts';
export { apiVersionOf, defineKind, type Kind, type Zod } from '../../resources/kind.ts';
export { controlledBy, controllerOf, displayName, isDeleting, nameProblem } from '../../resources/object.ts';
export type { Draft, OwnerReference, ParsedObject, Ref, Resource, ResourceOf } from '../../resources/object.ts';
export { defineController, follow, type Controller, type Pass } from './controller.ts';
export { blocked, converged, waiting, type Outcome } from './outcome.ts';
export { Patcher } from './patcher.ts';
export { defineService, preview, read, write, type Service } from './service.ts';
