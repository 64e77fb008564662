/**
 * Reads `TEMPORAL_*` and the Temporal CLI's configuration file. The SDK's reader does not trim values, connects without
 * TLS when it does not understand one, and leaves a bad header to gRPC, whose error quotes it. So this module
 * normalises the values before the SDK reads them, and checks the result. No error quotes a possible secret.
 */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { accessSync, constants, existsSync } from 'node:fs';
import { loadClientConfigProfile, toClientOptions, type ClientConfigProfile } from '@temporalio/envconfig';
import type { NativeConnectionOptions, TLSConfig } from '@temporalio/worker';
import { isAbsent } from '../../lib/paths.ts';
import { codeOf, messageOf, SettingError } from '../../resources/errors.ts';
import { readTemporalProxy } from '../temporal/proxy.ts';
import { readEnvironment } from './environment.ts';

export interface TemporalSettings {
  namespace: string;
  connection: { address: string; metadata?: Record<string, string> } & Pick<
    NativeConnectionOptions,
    'apiKey' | 'tls' | 'proxy'
  >;
}

const BOOLEANS = ['TEMPORAL_TLS', 'TEMPORAL_TLS_DISABLE_HOST_VERIFICATION'];
const FILES = /^TEMPORAL_(CONFIG_FILE|TLS_(SERVER_CA_CERT|CLIENT_CERT|CLIENT_KEY)_PATH)$/;
/** These tell the SDK where the default configuration file is. */
const FOLDERS = ['HOME', 'XDG_CONFIG_HOME', 'APPDATA'];
const HEADER_VALUE = /^[ -~]*$/;
const NOT_A_HEADER = 'contains a line break or another character that is not printable ASCII';

export function readTemporalSettings(variables: NodeJS.ProcessEnv): TemporalSettings {
  const cleaned = clean(variables);
  const { profile, tls } = load(cleaned);
  checkTls(tls, Object.keys(cleaned));

  const namespace = profile.namespace || 'default';
  if (/\p{Cc}/u.test(namespace)) throw new SettingError('TEMPORAL_NAMESPACE', 'contains a control character');
  const address = checkAddress(profile.address || '127.0.0.1:7233');
  const { apiKey, grpcMeta: metadata } = profile;
  checkHeaders(apiKey, metadata);
  return { namespace, connection: { address, apiKey, tls, metadata, proxy: readTemporalProxy(address, variables) } };
}

/** Trims the variables, drops empty ones, and spells booleans in the only way that the SDK understands. */
function clean(variables: NodeJS.ProcessEnv): Record<string, string> {
  const env = readEnvironment(variables);
  const cleaned: Record<string, string> = {};
  for (const name of [...FOLDERS, ...Object.keys(variables).filter((one) => one.startsWith('TEMPORAL_'))]) {
    const value = BOOLEANS.includes(name) ? env.boolean(name)?.toString() : env.text(name);
    if (value === undefined) continue;
    if (FILES.test(name)) checkFile(name, value);
    cleaned[name] = value;
  }
  return cleaned;
}

/** The errors do not quote the path, because it may be the key itself, set in the wrong variable. */
function checkFile(name: string, file: string): void {
  if (isAbsent(file)) throw new SettingError(name, 'names a file that does not exist');
  try {
    accessSync(file, constants.R_OK);
  } catch (error) {
    throw new SettingError(name, `names a file that cannot be read (${codeOf(error)})`);
  }
}

/**
 * A home folder that cannot be entered has no configuration file. It is still an error if the file is seen to exist, or
 * a profile is asked for, because to go on could mean to connect to another server, or without TLS.
 */
function loadProfile(overrideEnvVars: Record<string, string>): ClientConfigProfile {
  try {
    return loadClientConfigProfile({ overrideEnvVars });
  } catch (error) {
    const { path } = error as NodeJS.ErrnoException;
    if (path === undefined || existsSync(path) || overrideEnvVars.TEMPORAL_PROFILE) throw error;
    return loadClientConfigProfile({ overrideEnvVars, disableFile: true });
  }
}

function load(overrideEnvVars: Record<string, string>) {
  let profile: ClientConfigProfile;
  let tls: TemporalSettings['connection']['tls'];
  try {
    const { address, namespace, apiKey, ...rest } = loadProfile(overrideEnvVars);
    profile = { ...rest, address: address?.trim(), namespace: namespace?.trim(), apiKey: apiKey?.trim() || undefined };
    tls = toClientOptions(profile).connectionOptions.tls;
  } catch (error) {
    // Keep only the first line, because the rest of a TOML error quotes the file.
    throw new SettingError('TEMPORAL_*', messageOf(error).split('\n')[0] ?? '');
  }

  // The SDK ignores a certificate or key that is set alone, and the server's rejection would not say why.
  const { clientCert, clientKey } = profile.tls ?? {};
  if (tls && clientCert && !clientKey) throw new SettingError(pem('CLIENT_KEY'), 'a client certificate needs its key');
  if (tls && clientKey && !clientCert) throw new SettingError(pem('CLIENT_CERT'), 'a client key needs its certificate');
  return { profile, tls };
}

export function checkAddress(address: string): string {
  const parts = /^(?:\[[\da-f:.]+\]|[\w.-]+)(?::(\d+))?$/i.exec(address);
  if (parts && Number(parts[1] ?? 0) <= 65535) return address;
  const got = /[@?]/.test(address) ? 'a URL' : JSON.stringify(address);
  throw new SettingError('TEMPORAL_ADDRESS', `expected host:port, got ${got}`);
}

function checkHeaders(apiKey: string | undefined, metadata: Record<string, string> = {}): void {
  if (!HEADER_VALUE.test(apiKey ?? '')) throw new SettingError('TEMPORAL_API_KEY', NOT_A_HEADER);
  if (apiKey && metadata.authorization) {
    throw new SettingError('TEMPORAL_API_KEY, TEMPORAL_GRPC_META_AUTHORIZATION', 'set only one');
  }
  for (const [name, value] of Object.entries(metadata)) {
    const invalid = (problem: string) => new SettingError('TEMPORAL_GRPC_META_*', `${JSON.stringify(name)} ${problem}`);
    if (!/^[\w.-]+$/.test(name) || name.endsWith('-bin')) throw invalid('is not the name of a text header');
    if (!HEADER_VALUE.test(value)) throw invalid(NOT_A_HEADER);
  }
}

function checkTls(tls: TLSConfig | boolean | null | undefined, names: readonly string[]): void {
  if (typeof tls === 'boolean') return;
  if (!tls) {
    const ignored = names.find((name) => name.startsWith('TEMPORAL_TLS_') && !BOOLEANS.includes(name));
    if (!ignored) return;
    throw new SettingError(ignored, 'Steward does not know this variable, so the connection would not use TLS');
  }

  const { serverNameOverride, serverRootCACertificate, clientCertPair } = tls;
  if (!/^[!-~]*$/.test(serverNameOverride ?? '')) throw new SettingError('TEMPORAL_TLS_SERVER_NAME', 'expected a host');
  const certificate = (text: string) => new X509Certificate(text);
  if (serverRootCACertificate) parsePem('SERVER_CA_CERT', serverRootCACertificate, certificate);
  if (!clientCertPair) return;
  const key = parsePem('CLIENT_KEY', clientCertPair.key, createPrivateKey);
  if (!parsePem('CLIENT_CERT', clientCertPair.crt, certificate).checkPrivateKey(key)) {
    throw new SettingError(pem('CLIENT_KEY'), 'the key does not match the client certificate');
  }
}

function parsePem<T>(part: string, bytes: Uint8Array, parse: (text: string) => T): T {
  try {
    return parse(Buffer.from(bytes).toString());
  } catch {
    throw new SettingError(pem(part), 'expected PEM, without a passphrase');
  }
}

function pem(part: string): string {
  return `TEMPORAL_TLS_${part}_PATH or _DATA`;
}
