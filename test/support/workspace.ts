import { randomInt } from 'node:crypto';
import { Ports } from '../../infra/sandbox/stack/ports.ts';
import { Workspace } from '../../infra/sandbox/stack/workspace.ts';
import { isFree } from '../../lib/ports.ts';

/**
 * A port looks free until its server has started, and again during a restart. The second lane of `.ci/run` therefore
 * takes its ports from below the range of `Ports`, which the first lane uses.
 */
class SecondLanePorts extends Ports {
  async take(name) {
    for (;;) {
      const port = randomInt(12_000, 20_000);
      if ((await isFree(port)) && !Object.values(this.taken).includes(port)) return (this.taken[name] = port);
    }
  }
}

export function workspaceIn(folder) {
  return new Workspace(folder, process.env.SECOND_LANE ? new SecondLanePorts() : new Ports());
}
