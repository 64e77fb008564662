/**
 * An object that leaves the selector keeps our finalizer, and somebody has to take that off when it is deleted. The
 * finalizer alone does not prove that this is our job: the controller that we replace uses the same one, and so does
 * another installation. So the object's last pass marks it, and the mark brings it back into the scope at deletion.
 */
import { workflowInfo } from '@temporalio/workflow';
import { kindKey } from '../../resources/kind.ts';
import { CLEANUP_OWED, type ParsedObject } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import type { Client } from '../api/service.ts';
import type { clusterService } from './cluster.ts';
import { holdsFinalizer } from './finalizer.ts';

export async function markCleanupOwed(
  controller: Controller,
  { object, digest }: ParsedObject,
  cluster: Client<typeof clusterService>,
): Promise<void> {
  const { namespace, name, uid, resourceVersion, annotations } = object.metadata;
  if (!holdsFinalizer(controller, object.metadata) || annotations?.[CLEANUP_OWED] !== undefined) return;
  await cluster.patch({
    kind: kindKey(controller.kind),
    base: { namespace, name, uid, resourceVersion, digest },
    patch: { metadata: { annotations: { [CLEANUP_OWED]: `${workflowInfo().namespace}/${controller.name}` } } },
  });
}
