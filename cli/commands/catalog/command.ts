import { Argument, Command, InvalidArgumentError } from 'commander';
import { MINUTE } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import type { ExitCode } from '../../client/exit.ts';
import type { Session } from '../../client/session.ts';
import { inSession, listOption, verb } from '../../client/verb.ts';
import { completedBy } from '../completion/own-values.ts';
import { browserIn, type Browser, type CatalogOptions, type LoadBrowser } from './browser.ts';

type Run = (session: Session, browser: Browser, words: readonly string[]) => Promise<ExitCode>;

/** Only Steward's own program has this command. */
export function catalogCommand(program: Program, loadBrowser: LoadBrowser): Command {
  const browse = (session: Session) => browserIn(session, loadBrowser);
  const action = (load: () => Promise<Run>) =>
    inSession<CatalogOptions>(program, async () => {
      const run = await load();
      return async (session, words) => run(session, await browse(session), words);
    });
  const catalogVerb = (name: string) =>
    verb(name, { for: 'each catalog', timeout: 2 * MINUTE, formats: ['yaml'] })
      .addOption(
        completedBy(
          listOption('--catalog', 'only these catalogs (default: all that are available)'),
          async (session) => (await browse(session)).catalogs,
        ),
      )
      .option('--url <url>', "the catalogs' server, such as http://localhost:8083 for a port-forward", parseUrl)
      .option('--ca-file <file>', "the CA of the server's certificate (default: $STEWARD_CATALOG_CA_FILE)");
  const packageArgument = completedBy(new Argument('<package>', 'the name of a package'), async (session) =>
    (await browse(session)).packageNames(),
  );

  return new Command('catalog')
    .description("find operators in the cluster's catalogs")
    .addCommand(
      catalogVerb('search')
        .description('list the packages that have all the words in their name, description or keywords')
        .argument('[words...]', 'default: list all packages')
        .action(action(async () => (await import('./search.ts')).search)),
    )
    .addCommand(
      catalogVerb('show')
        .description("show a package's channels and versions, and a manifest that installs it in the namespace of -n")
        .addArgument(packageArgument)
        .action(action(async () => (await import('./show.ts')).show)),
    );
}

function parseUrl(text: string): string {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new InvalidArgumentError('Expected a URL such as http://localhost:8083, without a user or a query.');
  }
  return url.href;
}
