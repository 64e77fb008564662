import { print, printTable, type Colour } from '../../client/output.ts';
import type { Finding, Result } from './finding.ts';

const COLOURS: Record<Result, Colour> = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'dim' };

export function printFindings(findings: readonly Finding[]): void {
  printTable([
    ['RESULT', 'CHECK', 'SUBJECT', 'FOUND'],
    ...findings.map(({ result, check, subject, message }) => [
      { text: result, colour: COLOURS[result] },
      check,
      subject,
      message,
    ]),
  ]);

  const toFix = findings.filter(({ remedy }) => remedy);
  for (const [remedy = '', alike] of Map.groupBy(toFix, (finding) => finding.remedy)) {
    print();
    print({ text: `To fix ${alike[0]?.check} (${alike.map(({ subject }) => subject).join(', ')}):`, colour: 'bold' });
    print(`  ${remedy}`);
  }

  const count = (result: Result) => findings.filter((finding) => finding.result === result).length;
  print();
  print(`${count('ok')} ok, ${count('failed')} failed, ${count('warning')} to look at, ${count('skipped')} skipped`);
}
