import { registerHooks } from 'node:module';

/**
 * Keeps the client library's `KubeConfig` from loading the generated classes of the whole Kubernetes API, which Steward
 * does not call. They are some 800 files, and cost more time and memory than all else that a command loads. `KubeConfig`
 * needs two functions from their index, so it gets those directly. Code that imports the classes itself still gets them.
 *
 * Assumes: the library's version is pinned, and this runs before anything imports `KubeConfig`.
 */
export function skipGeneratedApi(): void {
  const kubeConfig = import.meta.resolve('@kubernetes/client-node/dist/config.js');
  const needed = ['./gen/configuration.js', './gen/servers.js'].map((file) => new URL(file, kubeConfig).href);
  const index = needed.map((url) => `export * from ${JSON.stringify(url)};`).join('');

  const hooks = registerHooks({
    resolve(specifier, context, next) {
      if (context.parentURL !== kubeConfig || specifier !== './gen/index.js') return next(specifier, context);
      setImmediate(() => hooks.deregister());
      return { url: `data:text/javascript,${encodeURIComponent(index)}`, shortCircuit: true };
    },
  });
}
