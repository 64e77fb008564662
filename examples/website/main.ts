import { run } from 'kube-steward';

await run({ name: 'website-operator', controllers: import.meta.resolve('./controller.ts') });
