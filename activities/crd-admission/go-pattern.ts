import { fitsPattern } from '../crd-safety/patterns.ts';

const ESCAPE = /\\(?:[pP]\{\^?(\w+)\}|.)/gs;

/** Whether Go's `regexp` can compile the pattern. It has no lookarounds, backreferences or `\u` escapes. */
export function compilesInGo(pattern: string): boolean {
  // Go knows Unicode's categories by all their names, but no binary property such as `Emoji`. re2js differs in both.
  const comparable = pattern.replaceAll(ESCAPE, (escape, name?: string) => {
    if (!name) return escape;
    if (['Any', 'ASCII', 'Assigned'].includes(name) || isProperty(`General_Category=${name}`)) return '\\pL';
    return isProperty(name) ? '\\p{NotInGo}' : escape;
  });
  return fitsPattern('', comparable) !== undefined;
}

function isProperty(name: string): boolean {
  try {
    return new RegExp(`\\p{${name}}`, 'u').unicode;
  } catch {
    return false;
  }
}
