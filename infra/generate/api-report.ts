/** Reports of the package's public types, which are checked in so that a change to the API shows in a diff. */
import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { Extractor, ExtractorConfig, ExtractorLogLevel } from '@microsoft/api-extractor';

const ENTRIES = {
  'kube-steward': 'index.d.ts',
  'kube-steward-kinds': 'resources/kinds/index.d.ts',
  'kube-steward-testing': 'infra/testing/index.d.ts',
};
const SCRATCH = path.resolve('.api');

/** Returns the content of each report, keyed by its path. */
export function apiReports(): Record<string, string> {
  const emit = ['--project', 'tsconfig.build.json', '--emitDeclarationOnly', '--outDir', SCRATCH];
  try {
    execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...emit], { stdio: 'inherit' });
    return Object.fromEntries(
      Object.entries(ENTRIES).map(([name, entry]) => [`docs/api/${name}.api.md`, report(name, entry)]),
    );
  } finally {
    rmSync(SCRATCH, { recursive: true, force: true });
  }
}

function report(name: string, entry: string): string {
  const compilerOptions = { module: 'nodenext', target: 'esnext', strict: true, skipLibCheck: true, types: ['node'] };
  const silent = { default: { logLevel: ExtractorLogLevel.None } };
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: path.resolve('package.json'),
    configObject: {
      projectFolder: process.cwd(),
      mainEntryPointFilePath: path.join(SCRATCH, entry),
      compiler: { overrideTsconfig: { compilerOptions, files: [path.join(SCRATCH, entry)] } },
      newlineKind: 'lf',
      // A type that is not exported by name is still public if an export uses it.
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: name,
        reportFolder: SCRATCH,
        reportTempFolder: SCRATCH,
      },
      messages: { extractorMessageReporting: silent, tsdocMessageReporting: silent },
    },
  });
  Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => (message.handled = message.logLevel !== ExtractorLogLevel.Error),
  });
  return readFileSync(path.join(SCRATCH, `${name}.api.md`), 'utf8');
}
