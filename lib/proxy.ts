/** Reads the proxy variables as Go does, like kubectl and Helm. undici lacks CIDR ranges, which clusters need. */
import { BlockList, isIP } from 'node:net';

interface Endpoint {
  /** An IPv6 address may have its brackets. */
  hostname: string;
  port: string;
}

const LOOPBACK = 'localhost,127.0.0.0/8,::1';

/** The first of the variables that is not empty. */
export function firstSet(variables: NodeJS.ProcessEnv, names: readonly string[]) {
  return names.map((name) => ({ name, value: variables[name]?.trim() ?? '' })).find(({ value }) => value !== '');
}

/** The URL of the proxy for a server, if it has one. */
export function proxyFor(server: URL, variables: NodeJS.ProcessEnv): string | undefined {
  const secure = server.protocol === 'https:';
  const proxy = firstSet(variables, secure ? ['HTTPS_PROXY', 'https_proxy'] : ['HTTP_PROXY', 'http_proxy']);
  const endpoint = { hostname: server.hostname, port: server.port || (secure ? '443' : '80') };
  if (!proxy || isLoopback(endpoint)) return undefined;
  if (isListed(endpoint, firstSet(variables, ['NO_PROXY', 'no_proxy'])?.value)) return undefined;

  const url = URL.parse(proxy.value.includes('://') ? proxy.value : `http://${proxy.value}`);
  // The message omits the value, because it may contain a password.
  if (!url || !/^(https?|socks5h?):$/.test(url.protocol)) {
    throw new Error(`${proxy.name} is not an http, https or socks5 URL`);
  }
  return url.href;
}

export function isLoopback(endpoint: Endpoint): boolean {
  return !endpoint.hostname.endsWith('.localhost') && isListed(endpoint, LOOPBACK);
}

/** @param list In the form of `NO_PROXY`: domains, addresses and CIDR ranges, or `*`. */
export function isListed({ hostname, port }: Endpoint, list = ''): boolean {
  const host = withoutBrackets(hostname.toLowerCase());
  return list
    .toLowerCase()
    .split(',')
    .some((text) => {
      const entry = text.trim();
      if (entry === '*') return true;
      const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
      if (name === '' || onlyPort !== port) return false;
      return isIP(host) ? isInRange(host, withoutBrackets(name)) : isInDomain(host, name);
    });
}

/** A domain with a leading dot matches only its subdomains. */
function isInDomain(host: string, domain: string): boolean {
  const suffix = /^\*?(\..*)$/.exec(domain)?.[1];
  return suffix ? host.endsWith(suffix) : host === domain || host.endsWith(`.${domain}`);
}

function isInRange(address: string, range: string): boolean {
  const [family, bits] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const [, network = '', prefix = bits] = /^([^/]*)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(network) !== isIP(address) || Number(prefix) > bits) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(prefix), family);
  return subnet.check(address, family);
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
