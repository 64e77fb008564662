import ignore from 'ignore';

export const INDEX_IGNORE = '.indexignore';

/** Whether a line of an `.indexignore` drops a file, keeps it, or (undefined) has nothing to say about it. */
export type Rule = (path: string) => boolean | undefined;

/**
 * `directory` is where the file lies, with a final `/`. Each line gets a matcher of its own, since one for all of them
 * would follow Git, where nothing brings back a file whose directory is ignored.
 */
export function parseRules(directory: string, text: string): Rule[] {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('#'))
    .map((line) => {
      const keeps = line.startsWith('!');
      const pattern = keeps ? line.slice(1).replace(/^[!#]/, '\\$&') : line;
      const matcher = ignore({ ignoreCase: false }).add(pattern);
      return (path) => (matcher.ignores(path.slice(directory.length)) ? !keeps : undefined);
    });
}

/** `rules` are those of the directories above the file, outermost first. */
export function isIgnored(path: string, rules: readonly Rule[]): boolean {
  return rules.findLast((rule) => rule(path) !== undefined)?.(path) ?? false;
}
