/** `plan -f`: what applying the manifests would change, and what the controllers would do about it. */
import pMap from 'p-map';
import { placeName } from '../../../lib/documents/source.ts';
import { NOT_MANAGED } from '../../../workflows/lifecycle/protocol.ts';
import { combineExitCodes, EXIT, type ExitCode } from '../../client/exit.ts';
import { isData, note, print, printData } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import { findAffected, type Affected } from './affected.ts';
import { applyAll, isChanged, type Applied } from './apply.ts';
import type { PlanOptions } from './command.ts';
import { readDocuments, titleOf } from './documents.ts';
import { planAffected } from './manifest-plan.ts';
import { dataOf, exitCodeOf, hasChanges, printFields, printResults, type Result } from './report.ts';
import { PARALLEL_PLANS } from './request.ts';

type Planned = Affected & Required<Pick<Result, 'plan' | 'warnings'>>;

const VERDICTS = {
  created: 'would be created',
  configured: 'would be changed',
  unchanged: 'is unchanged',
  rejected: 'would be rejected',
  ignored: 'concerns no controller',
};

export async function planManifests(session: Session<PlanOptions>): Promise<ExitCode> {
  const given = await readDocuments(session);
  const controllers = (await session.deployment()).concerned(session.program.controllers);
  const applied = await applyAll(session, controllers, given);
  const affected: Affected[] = [];
  for (const controller of controllers) {
    affected.push(...(await findAffected(session, controller, applied)));
  }
  const plan = async (one: Affected): Promise<Planned> => ({ ...one, ...(await planAffected(session, one, applied)) });
  const planned = await pMap(affected, plan, { concurrency: PARALLEL_PLANS });

  const managed = planned.filter(({ plan }) => plan.reason !== NOT_MANAGED);
  const results = managed.map((one): Result => {
    const { target, plan, causes, warnings } = one;
    return { target, plan, causes: causes.map(titleOf), warnings: [...warnings, ...limitsOf(one, managed)] };
  });
  const rejected = applied.some(({ result }) => result === 'rejected');
  const idle = `it starts no pass${rejected ? ', except perhaps for a rejected manifest' : ''}`;
  const documents = applied.map((document) => ({ document, notes: notesOn(document, planned, idle) }));

  const { output } = session.options;
  if (isData(output)) {
    printData(output, { manifests: documents.map(documentData), plans: results.map(dataOf) });
  } else {
    for (const one of documents) (output === 'name' ? noteRejection : printDocument)(one);
    if (output !== 'name' && results.length > 0) print();
    printResults(results, output);
  }
  return combineExitCodes([rejected ? EXIT.failed : EXIT.ok, ...results.map(({ plan }) => exitCodeOf(plan))]);
}

/** Says why the real passes may differ from this plan. */
function limitsOf({ follows, suspended }: Planned, all: readonly Planned[]): string[] {
  const pending = all.flatMap(({ own, plan }) =>
    own && follows.includes(own) && hasChanges(plan) ? titleOf(own) : [],
  );
  return [
    ...pending.map(
      (title) => `It follows ${title}, which has changes of its own. What it does after those is not known.`,
    ),
    ...(suspended ? ['It is suspended, so this happens only once it is resumed.'] : []),
  ];
}

function notesOn(document: Applied, planned: readonly Planned[], idle: string): string[] {
  const about = planned.filter(({ own, causes }) => own === document || causes.some((cause) => cause === document));
  const isManaged = about.some(({ plan }) => plan.reason !== NOT_MANAGED);
  const refusals = about.flatMap(({ own, plan }) => (own === document ? `it is not managed: ${plan.message}` : []));
  const whyNoPlan = refusals.length === 0 && isChanged(document) ? [idle] : refusals;
  return [...(document.message ? [document.message] : []), ...(isManaged ? [] : whyNoPlan)];
}

interface NotedDocument {
  document: Applied;
  notes: string[];
}

function documentData({ document, notes }: NotedDocument) {
  const { manifest, ref, place, result } = document;
  const fields = 'fields' in document ? document.fields : undefined;
  return { apiVersion: manifest.apiVersion, kind: manifest.kind, ...ref, ...place, result, fields, notes };
}

function headingOf(document: Applied): string {
  return `${titleOf(document)} ${VERDICTS[document.result]} (${placeName(document.place)})`;
}

function printDocument({ document, notes }: NotedDocument): void {
  const rejected = document.result === 'rejected';
  print({ text: headingOf(document), colour: rejected || isChanged(document) ? 'bold' : 'dim' });
  if ('fields' in document) printFields(document.fields);
  for (const text of notes)
    print({ text: `  ${rejected ? 'Error' : 'Note'}: ${text}`, colour: rejected ? 'red' : 'yellow' });
}

function noteRejection({ document }: NotedDocument): void {
  if (document.result === 'rejected') note(`${headingOf(document)}: ${document.message}`);
}
