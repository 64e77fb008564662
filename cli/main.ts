import { steward } from '../controllers/index.ts';
import { createCli, execute } from './cli.ts';
import { devFileCommand } from './commands/dev.ts';
import { initCommand } from './commands/init/command.ts';
import { sandboxCommand } from './commands/sandbox.ts';

await execute(createCli(steward).addCommand(sandboxCommand()).addCommand(initCommand()).addCommand(devFileCommand()));
