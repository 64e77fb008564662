/** Preloaded into a program. It records each file that the program imports or tries to, before Node reads the file. */
import { appendFileSync } from 'node:fs';
import { registerHooks } from 'node:module';
import { fileURLToPath } from 'node:url';
import { stampOf } from './stamp.ts';

const output = new URL(import.meta.url).searchParams.get('to') ?? '';

function record(url: URL | null): void {
  if (url?.protocol !== 'file:' || url.pathname.includes('/node_modules/')) return;
  const file = fileURLToPath(url);
  appendFileSync(output, `${JSON.stringify([file, stampOf(file)])}\n`);
}

registerHooks({
  resolve(specifier, context, next) {
    try {
      const resolved = next(specifier, context);
      record(URL.parse(resolved.url));
      return resolved;
    } catch (error) {
      if (specifier.startsWith('.')) record(URL.parse(specifier, context.parentURL));
      throw error;
    }
  },
});
