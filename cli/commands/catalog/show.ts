import { CommandError, EXIT, type ExitCode } from '../../client/exit.ts';
import { isData, print, printData, printTable } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import { modesOf, reportProblems, whereSought, type Browser, type Listing } from './browser.ts';

export async function show(session: Session, browser: Browser, [name = '']: readonly string[]): Promise<ExitCode> {
  const { program, options } = session;
  if (name === '') throw new CommandError(EXIT.usage, 'the name of the package is empty');
  const found = await browser.show(name, options.namespace);
  if (found.items.length === 0 && found.problems.length === 0) {
    const wayOut = `look for its name with "${program.name} catalog search"`;
    throw new CommandError(EXIT.notFound, `there is no package "${name}"${whereSought(browser)}; ${wayOut}`);
  }

  if (isData(options.output)) {
    printData(options.output, found);
  } else {
    found.items.forEach(printListing);
    for (const text of found.notes) print(`# ${text}`);
    if (found.manifest) printData('yaml', found.manifest);
  }
  return reportProblems(found);
}

const deprecated = (message: string | undefined) => (message === undefined ? [] : [`deprecated: ${message}`]);

function printListing(listing: Listing): void {
  const { name, displayName, catalog, priority, summary, deprecation, malformed } = listing;
  printTable([
    ['Package:', displayName ? `${name} (${displayName})` : name],
    ['Catalog:', `${catalog}, with priority ${priority}`],
    ...(summary ? [['About:', summary]] : []),
    ...(deprecation === undefined ? [] : [['Deprecated:', deprecation]]),
    ...malformed.map((problem) => ['Malformed:', problem]),
  ]);
  print();
  printTable([
    ['CHANNEL', 'VERSION', 'NOTES'],
    ...listing.channels.map((channel) => {
      const notes = [
        ...(channel.name === listing.defaultChannel ? ['default'] : []),
        ...deprecated(channel.deprecation),
      ];
      return [channel.name, channel.version ?? '', notes.join('; ')];
    }),
  ]);
  print();
  printTable([
    ['VERSION', 'CHANNELS', 'INSTALL MODES', 'NOTES'],
    ...listing.versions.map((one) => {
      const notes = [...(one.dependencies.length > 0 ? ['has dependencies'] : []), ...deprecated(one.deprecation)];
      return [one.version, one.channels.join(','), modesOf(one.installModes), notes.join('; ')];
    }),
  ]);
  print();
}
