/** Nothing else would ever remove `Stalled`, `Reconciling` or the status annotation, so GitOps tools would stay red. */
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { marksOn, reportHealth, type HealthReport } from '../../../activities/kubernetes/health.ts';
import { isShown } from '../../../resources/health.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { flatMapObjects } from '../../client/listing.ts';
import { targetOf, type Target } from '../../client/names.ts';
import type { Session } from '../../client/session.ts';

export interface MarkedTarget extends Target {
  report: HealthReport;
}

/** Finds the objects that show that they are blocked, waiting or retrying. */
export async function findMarked(session: Session, controller: Controller): Promise<MarkedTarget[]> {
  const { kind, conditions: style } = controller;
  if (!style) return [];
  const select = (object: RawObject) => {
    const target = targetOf(controller, object.metadata);
    const report: HealthReport = { ref: target.ref, uid: object.metadata.uid, style, health: { phase: 'Withdrawn' } };
    return isShown(style, report.health, marksOn(kind, style, object)) ? [] : [{ ...target, report }];
  };
  return session.askCluster((api, signal) => flatMapObjects(api.pages(kind, {}, signal), select));
}

export async function removeMarks(session: Session, { controller, report }: MarkedTarget): Promise<boolean> {
  const { refusal } = await session.askCluster((api, signal) => reportHealth(api, controller.kind, report, signal));
  if (refusal !== undefined) throw new Error(refusal);
  return true;
}
