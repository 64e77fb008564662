import { Option } from 'commander';

/** A comma-separated list, which may also be given more than once. */
export function listOption(flag: string, description: string): Option {
  return new Option(`${flag} <a,b>`, description).argParser((text, earlier: string[] | undefined) => [
    ...(earlier ?? []),
    ...text.split(',').flatMap((name) => name.trim() || []),
  ]);
}
