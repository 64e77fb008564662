/** `informer-main.ts <controller> <selector> <concurrency>`: a controller of Steward's, without Temporal. */
import { runInformer } from './informer.ts';

const [controller, selector, concurrency] = process.argv.slice(2);
await runInformer(controller, selector, Number(concurrency));
