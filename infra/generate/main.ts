/** `npm run generate` writes the generated files. With `--check`, it writes nothing and fails if one is stale. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { steward } from '../../controllers/index.ts';
import { apiReports } from './api-report.ts';
import { chartFiles } from './chart.ts';
import { helpFile } from './help.ts';

const files = { ...(await chartFiles(steward)), ...apiReports(), ...helpFile() };
for (const [file, content] of Object.entries(files)) {
  if (existsSync(file) && readFileSync(file, 'utf8') === content) continue;
  if (process.argv.includes('--check')) {
    console.error(`${file} is stale. Run "npm run generate", and review the change.`);
    process.exitCode = 1;
  } else {
    writeFileSync(file, content);
    console.log(`Wrote ${file}`);
  }
}
