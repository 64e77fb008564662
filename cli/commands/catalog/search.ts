import { truncate } from '../../../resources/event.ts';
import type { ExitCode } from '../../client/exit.ts';
import { isData, note, printData, printTable } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import { modesOf, reportProblems, whereSought, type Browser, type Listing } from './browser.ts';

const HEADER = ['PACKAGE', 'CATALOG', 'VERSION', 'CHANNELS', 'INSTALL MODES', 'DESCRIPTION'];
const MAX_CHANNELS = 3;

export async function search({ options }: Session, browser: Browser, words: readonly string[]): Promise<ExitCode> {
  const found = await browser.search(words);
  if (isData(options.output)) printData(options.output, found);
  else if (found.items.length > 0) printTable([HEADER, ...found.items.map(rowOf)]);
  else if (found.problems.length === 0) note(`No package matches${whereSought(browser)}.`);
  return reportProblems(found);
}

function rowOf(listing: Listing): string[] {
  const { name, catalog, version = '', installModes, deprecation, summary, displayName } = listing;
  const description = `${deprecation === undefined ? '' : '(deprecated) '}${summary ?? displayName ?? ''}`;
  return [name, catalog, version, channelsOf(listing), modesOf(installModes), truncate(description, 60)];
}

/** The default channel comes first. */
function channelsOf({ channels, defaultChannel }: Listing): string {
  const names = [...new Set([defaultChannel ?? [], channels.map(({ name }) => name).reverse()].flat())];
  const more = names.length - MAX_CHANNELS;
  return names.slice(0, MAX_CHANNELS).join(',') + (more > 0 ? ` +${more}` : '');
}
