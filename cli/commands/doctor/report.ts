import { print, printJson, printTable, type Colour } from '../../client/output.ts';
import type { CommonOptions } from '../../client/verb.ts';
import type { Finding, Result } from './finding.ts';

const COLOURS: Record<Result, Colour> = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'dim' };

/** Prints the findings, and tells whether none failed. */
export function report(findings: readonly Finding[], output: CommonOptions['output']): boolean {
  const passed = findings.every(({ result }) => result !== 'failed');
  if (output === 'json') printJson({ passed, findings });
  else printForPeople(findings);
  return passed;
}

function printForPeople(findings: readonly Finding[]): void {
  printTable([
    ['RESULT', 'CHECK', 'SUBJECT', 'FOUND'],
    ...findings.map(({ result, check, subject, message }) => [
      { text: result, colour: COLOURS[result] },
      check,
      subject,
      message,
    ]),
  ]);

  const toMend = findings.filter(({ remedy }) => remedy);
  for (const [remedy = '', alike] of Map.groupBy(toMend, (finding) => finding.remedy)) {
    print();
    print({ text: `To mend ${alike[0]?.check} (${alike.map(({ subject }) => subject).join(', ')}):`, colour: 'bold' });
    print(`  ${remedy}`);
  }

  const count = (result: Result) => findings.filter((finding) => finding.result === result).length;
  print();
  print(`${count('ok')} ok, ${count('failed')} failed, ${count('warning')} to look at, ${count('skipped')} skipped`);
}
