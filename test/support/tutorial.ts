/** Follows a tutorial as a reader would, block by block. */
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { eventually } from './eventually.ts';

/**
 * `sh` is run, and `text` has lines that the block before it prints. `ts` is a new file, named in its first line, and
 * `diff` edits one. `console` needs a program that the tests do not have.
 *
 * @param shell.run Runs a script, and gives its output.
 * @param shell.start Starts a script that keeps running, and gives a function that returns its output so far.
 */
export async function followTutorial(markdown, folder, shell) {
  const terminal = ['set -eo pipefail'];
  let [printed, dev, savedAt] = ['', undefined, undefined];
  const blocks = {
    async sh(text) {
      if (savedAt !== undefined)
        await eventually(() => expect(dev().slice(savedAt).split('reloading').slice(1).at(-1)).toMatch(/ ready$/m));
      savedAt = undefined;
      const script = [...terminal, text].join('\n');
      if (text === 'npm run dev\n') dev = await shell.start(script);
      else printed = await shell.run(script);
      terminal.push(...(text.match(/^(cd|source) .*/gm) ?? []));
    },
    text: (text) =>
      text
        .trim()
        .split('\n')
        .forEach((line) => expect(printed).toContain(line)),
    ts: (text) => writeFileSync(path.join(folder, /^\/\/ (\S+)/.exec(text)[1]), text),
    diff(text) {
      savedAt ??= dev().length;
      const [, file, hunks] = /^--- (\S+)\n([^]*)/.exec(text);
      const source = readFileSync(path.join(folder, file), 'utf8');
      writeFileSync(path.join(folder, file), hunks.split('@@\n').reduce(applyHunk, source));
    },
    console() {},
  };
  for (const [, type, text] of markdown.matchAll(/^```(\w+)\n([^]*?)^```$/gm)) await blocks[type](text);
}

function applyHunk(source, hunk) {
  const without = (sign) => hunk.replaceAll(new RegExp(`^[${sign}].*\n`, 'gm'), '').replaceAll(/^./gm, '');
  expect(source).toContain(without('+'));
  return source.replace(without('+'), () => without('-'));
}
