import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/eventually.ts';
import { PATIENCE } from './population.ts';

const BETWEEN_EDITS = 200;
/** Where the next stream takes up each family, so that edits reach all its members. */
const turns = new Map();

/**
 * Runs the work under a steady stream of edits. In each round a member of every family is edited, and a workload and a
 * catalog, which has a finalizer, are deleted or created again. The work starts while passes are under way, and gets a function that
 * waits for a whole round.
 */
export async function underEdits(members, work) {
  const families = Map.groupBy(members, ({ family }) => family);
  const next = (family) => {
    const [some, turn] = [families.get(family), turns.get(family) ?? 0];
    turns.set(family, turn + 1);
    return some[turn % some.length];
  };
  const spare = (family) => (families.get(family)?.length > 1 ? families.get(family).pop() : []);
  const fleeting = ['workload', 'catalog'].flatMap(spare);
  const round = [...families.keys(), 'workload'].map((family) => () => next(family).edit());
  round.push(...fleeting.map((member) => () => comeOrGo(member)));

  let [edits, flowing] = [0, true];
  const stream = (async () => {
    for (; flowing; edits++) await Promise.all([round[edits % round.length](), sleep(BETWEEN_EDITS)]);
  })();
  const more = (count) => {
    const goal = edits + count;
    return Promise.race([stream, eventually(() => expect(edits).toBeGreaterThanOrEqual(goal), PATIENCE)]);
  };

  try {
    await more(families.size);
    await work(() => more(round.length));
  } finally {
    flowing = false;
    await stream;
  }
}

/** An outage may hold up the cleanup for many rounds. */
async function comeOrGo(member) {
  if (member.exists) await member.remove();
  else if (!(await eventually(() => member.get()))) await member.edit();
}
