import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import { codeOf } from '../../resources/errors.ts';

/** Returns the current user's certificates and headers. This runs the user's credential plugin, if there is one. */
export async function resolveCredentials(config: KubeConfig): Promise<RequestOptions> {
  const options: RequestOptions = {};
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    const plugin = config.getCurrentUser()?.exec as { command: string } | undefined;
    // An error with a code is about a file, which it names.
    if (!plugin || codeOf(error)) throw error;
    // The library passes on what the plugin printed, but neither its signal nor its exit code.
    const cause = (error as Error).message.trim() || 'it was killed, or exited without a message';
    throw new Error(`the kubeconfig's credential plugin ${plugin.command} failed: ${cause}`);
  }
  return options;
}
