import { readEnvironment } from '../../../workers/config/environment.ts';
import { chooseEndpoints, type Endpoints } from '../../client/endpoints.ts';
import type { CommonOptions } from '../../client/verb.ts';

const ADDRESSING = /^(KUBECONFIG$|TEMPORAL_|STEWARD_SANDBOX$)/;

/** Reads only what says where the servers are: any other malformed setting is a finding, and no reason to stop. */
export function locate(options: CommonOptions): Promise<Endpoints> {
  const variables = Object.entries(process.env).filter(([name]) => ADDRESSING.test(name));
  return chooseEndpoints(options, readEnvironment(Object.fromEntries(variables)));
}
