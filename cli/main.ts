import { steward } from '../controllers/index.ts';
import { createCli, execute } from './cli.ts';
import { catalogCommand } from './commands/catalog/command.ts';
import { devFileCommand } from './commands/dev.ts';
import { initCommand } from './commands/init/command.ts';
import { sandboxCommand } from './commands/sandbox.ts';

await execute(
  createCli(steward)
    .addCommand(catalogCommand(steward, () => import('../controllers/operator-controller/node/browse/browser.ts')))
    .addCommand(sandboxCommand())
    .addCommand(initCommand())
    .addCommand(devFileCommand()),
);
