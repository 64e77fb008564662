export type Challenge = { scheme: 'basic' } | { scheme: 'bearer'; realm: string; service?: string; scope?: string };

const PART = /([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

/** Parses `WWW-Authenticate`, which may offer several schemes. Bearer is preferred to Basic. */
export function parseChallenge(header: string | string[] | undefined): Challenge | undefined {
  const offers = new Map<string, Map<string, string>>();
  let parameters = new Map<string, string>();
  for (const [, name = '', quoted, bare] of [header ?? []].flat().join(',').matchAll(PART)) {
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    if (value === undefined) offers.set(name.toLowerCase(), (parameters = new Map()));
    else parameters.set(name.toLowerCase(), value);
  }

  const bearer = offers.get('bearer');
  const realm = bearer?.get('realm');
  if (bearer && realm) return { scheme: 'bearer', realm, service: bearer.get('service'), scope: bearer.get('scope') };
  return offers.has('basic') ? { scheme: 'basic' } : undefined;
}
