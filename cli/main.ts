import { steward } from '../controllers/index.ts';
import { createCli, execute } from './cli.ts';
import { sandboxCommand } from './sandbox.ts';

await execute(createCli(steward).addCommand(sandboxCommand()));
