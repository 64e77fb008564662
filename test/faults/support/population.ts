import { eventually } from '../../support/eventually.ts';
import { FAMILIES } from './kinds.ts';

/** Far more than any recovery here takes, and less than any poll, which would hide a lost change. */
export const PATIENCE = 50_000;

/** Resources of mixed kinds, and what their last edits asked for. */
export class Population {
  members = [];

  /** @param sizes By family. Those that it leaves out get `others`. None is created yet. */
  static async prepare(outside, { others = 1, suffix = '', ...sizes } = {}) {
    const population = Object.assign(new Population(), { world: outside.world });
    for (const [family, make] of Object.entries(FAMILIES)) {
      for (let index = 0; index < (sizes[family] ?? others); index++) {
        // GCP's templates would count on from a number at the end.
        const member = make(outside, `${family.toLowerCase()}-${index}x${suffix}`);
        await member.prepare();
        population.members.push(Object.assign(member, { family }));
      }
    }
    return population;
  }

  of(...families) {
    return this.members.filter(({ family }) => families.includes(family));
  }

  /** The member at this place in each family that has one. */
  rank(index) {
    return Object.keys(FAMILIES).flatMap((family) => this.of(family).at(index) ?? []);
  }

  without(some) {
    return this.members.filter((member) => !some.includes(member));
  }

  /** The memo of each running workflow, by its ID. */
  async workflows() {
    const query = 'ExecutionStatus = "Running" AND StewardPhase IS NOT NULL';
    const runs = await this.world.temporal((client) => Array.fromAsync(client.workflow.list({ query })));
    return new Map(runs.map(({ workflowId, memo }) => [workflowId, memo?.steward]));
  }

  /** Waits until each has a workflow in this phase, or none if it was deleted. */
  async settles(phase, members = this.members) {
    await eventually(async () => {
      const workflows = await this.workflows();
      const astray = members.filter(({ id, exists }) =>
        exists ? workflows.get(id)?.phase !== phase : workflows.has(id),
      );
      expect(Object.fromEntries(astray.map(({ id }) => [id, workflows.get(id) ?? 'no state']))).toEqual({});
    }, PATIENCE);
  }

  /** Waits until all of them at once are as their last edits asked, in the cluster and outside it. */
  async converges(members = this.members) {
    const deadline = Date.now() + PATIENCE;
    for (let astray = members; astray.length > 0;) {
      await this.settles('Converged', members);
      const results = await Promise.allSettled(members.map((member) => member.verify()));
      astray = members.filter((_, index) => results[index].status === 'rejected');
      if (Date.now() > deadline) await Promise.all(astray.map((member) => member.verify()));
      for (const member of astray) await this.#catchesUp(member, deadline);
    }
  }

  async #catchesUp(member, deadline) {
    await eventually(() => member.verify(), deadline - Date.now()).catch(async (error) => {
      throw new Error(`${error.message}\nIts workflow: ${JSON.stringify((await this.workflows()).get(member.id))}`);
    });
  }
}

export const editAll = (members) => Promise.all(members.map((member) => member.edit()));
