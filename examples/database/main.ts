import { allow, defineProvider, run } from 'kube-steward';
import { Secret } from 'kube-steward/kinds';
import { cloudClient } from './cloud.ts';
import { cloud } from './controller.ts';

const provider = defineProvider({
  service: cloud,
  configure(env) {
    const url = env.url('CLOUD_API');
    return url ? { create: (host) => cloudClient(url, host.kubernetes()) } : { missing: ['CLOUD_API'] };
  },
});

await run({
  name: 'databases',
  controllers: import.meta.resolve('./controller.ts'),
  providers: [provider],
  rbac: { database: { cloud: [allow(['get'], Secret)] } },
});
