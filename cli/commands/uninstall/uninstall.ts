/** Removes what a stopped program leaves behind. Trouble with one server or one object holds up nothing else. */
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { chooseControllers } from '../../../workers/program/program.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { combineExitCodes, CommandError, EXIT, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { listWorkflows } from '../../client/listing.ts';
import { identityOf, type Target } from '../../client/names.ts';
import { note, print, printJson } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import type { UninstallOptions } from './command.ts';
import { findHeld, release, type Held } from './finalizers.ts';
import { requireSameCluster, runningUpstream } from './safety-checks.ts';
import { end, firstRunning, hasWorker } from './workflows.ts';

const CONCURRENCY = 10;
/** Long enough for a Steward that is still running to react. */
const LOOK_AGAIN_AFTER = 2 * SECOND;

export function uninstall(session: Session, { controllers, dryRun = false }: UninstallOptions): Promise<ExitCode> {
  return new Uninstall(session, chooseControllers(session.program, controllers), dryRun).run();
}

class Uninstall {
  readonly #session: Session;
  readonly #controllers: readonly Controller[];
  readonly #dryRun: boolean;
  readonly #problems: { code: ExitCode; message: string }[] = [];

  constructor(session: Session, controllers: readonly Controller[], dryRun: boolean) {
    this.#session = session;
    this.#controllers = controllers;
    this.#dryRun = dryRun;
  }

  async run(): Promise<ExitCode> {
    const session = this.#session;
    await requireSameCluster(session);
    const workflows = await this.#findWorkflows();
    await this.#requireStopped(workflows);

    // Workflows first: a dispatcher that still runs then gives itself away, by starting one for a changed object.
    const ended = await this.#remove(workflows, (target) => end(session, target), describeEnd);
    const released = await this.#remove(await this.#findHeld(), (held) => release(session, held), describeRelease);
    if (!this.#dryRun && released.length + ended.length > 0) await this.#lookAgain(released, ended);

    const problems = this.#problems;
    if (session.options.output === 'json') {
      const finalizers = released.map((held) => ({
        ...identityOf(held),
        finalizer: held.finalizer,
        deleting: held.deleting,
      }));
      printJson({ dryRun: this.#dryRun, finalizers, workflows: ended.map(identityOf), problems });
    }
    const [removed, finished] = this.#dryRun ? ['to remove', 'to end'] : ['removed', 'ended'];
    note(`Finalizers ${removed}: ${released.length}. Workflows ${finished}: ${ended.length}.`);
    return combineExitCodes(problems.map(({ code }) => code));
  }

  async #findWorkflows(): Promise<Target[]> {
    const controllers = this.#controllers;
    return (await this.#attempt('the workflows are left', () => listWorkflows(this.#session, { controllers }))) ?? [];
  }

  async #findHeld(): Promise<Held[]> {
    const find = async (controller: Controller) => {
      const left = `the finalizers of ${controller.name} are left`;
      const held = (await this.#attempt(left, () => findHeld(this.#session, controller))) ?? [];
      const upstream = held.length > 0 && (await runningUpstream(this.#session, controller));
      if (upstream) note(`${this.#session.program.name}: ${left} to ${upstream}, which runs here`);
      return upstream ? [] : held;
    };
    return (await Promise.all(this.#controllers.map(find))).flat();
  }

  async #requireStopped(workflows: readonly Target[]): Promise<void> {
    const session = this.#session;
    const running = await this.#attempt('it may still be running', () => firstRunning(session, workflows));
    if (!running || !(await hasWorker(session, running))) return;
    const advice = `it still runs ${running.controller.name}, and would put everything back; stop all its roles first`;
    if (!this.#dryRun) throw new CommandError(EXIT.failed, advice);
    note(`${session.program.name}: ${advice}`);
  }

  /** Gives those that were still there to remove. */
  async #remove<T extends Target>(
    targets: readonly T[],
    remove: (target: T) => Promise<boolean>,
    describe: (target: T, dryRun: boolean) => string,
  ): Promise<T[]> {
    const earlier = this.#problems.length;
    // A server that is down would fail every one of the queue in the same way.
    const isDown = () => this.#problems.slice(earlier).some(({ code }) => code !== EXIT.failed);
    const removeOne = async (target: T) => {
      if (isDown()) return [];
      if (!this.#dryRun && !(await this.#attempt(target.workflowId, () => remove(target)))) return [];
      if (this.#session.options.output !== 'json') print(`${target.workflowId} ${describe(target, this.#dryRun)}`);
      return [target];
    };
    return (await pMap(targets, removeOne, { concurrency: CONCURRENCY })).flat();
  }

  /** Shows up what no query can: a dispatcher alone, workers on another Temporal, or another owner of the finalizer. */
  async #lookAgain(released: readonly Target[], ended: readonly Target[]): Promise<void> {
    await sleep(LOOK_AGAIN_AFTER);
    await this.#attempt('it is not over', async () => {
      const advice = 'Stop whatever still runs that controller, and uninstall again';
      const ids = new Set(released.map(({ workflowId }) => workflowId));
      for (const controller of new Set(released.map((target) => target.controller))) {
        const back = (await findHeld(this.#session, controller)).find(({ workflowId }) => ids.has(workflowId));
        if (back) throw new Error(`${back.workflowId} has its finalizer back. ${advice}`);
      }
      if (ended.length === 0) return;
      const listed = await listWorkflows(this.#session, { controllers: this.#controllers });
      const running = await firstRunning(this.#session, listed);
      if (running) throw new Error(`${running.workflowId} has a running workflow. ${advice}`);
    });
  }

  /** Undefined if it fails, which is reported. */
  async #attempt<T>(subject: string, action: () => Promise<T>): Promise<T | undefined> {
    try {
      return await action();
    } catch (error) {
      const message = `${subject}: ${messageOf(error)}`;
      this.#problems.push({ code: exitCodeOf(error), message });
      note(`${this.#session.program.name}: ${message}`);
      return undefined;
    }
  }
}

function describeRelease({ finalizer, deleting }: Held, dryRun: boolean): string {
  const consequence = deleting ? '; it is being deleted, and gets no clean-up' : '';
  return `${dryRun ? 'would lose' : 'lost'} the finalizer ${finalizer}${consequence}`;
}

function describeEnd(_: Target, dryRun: boolean): string {
  return dryRun ? 'would have its workflow ended' : 'had its workflow ended';
}
