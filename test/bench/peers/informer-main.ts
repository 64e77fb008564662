/** `informer-main.ts <controller> <selector> <concurrency>`: a controller of Steward's, without Steward's workflows. */
import { runInformer } from './informer.ts';

const [controller, selector, concurrency] = process.argv.slice(2);
const bare = process.env.TEMPORAL_ADDRESS && (await import('./bare-temporal.ts'));
await runInformer(controller, selector, Number(concurrency), bare?.throughTemporal);
