import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import { SECOND } from '../../../../index.ts';

export interface TlsOptions {
  certFile: string;
  keyFile: string;
  /** How often the files are checked for a change, in milliseconds. Default: 10 seconds. */
  reloadInterval?: number;
}

interface Certificate {
  cert: string;
  key: string;
}

export async function readCertificate({ certFile, keyFile }: TlsOptions): Promise<Certificate> {
  try {
    const certificate = { cert: await readFile(certFile, 'utf8'), key: await readFile(keyFile, 'utf8') };
    // A file is briefly empty while it is being written. Node would accept it, and then fail every handshake.
    if (!certificate.cert || !certificate.key) throw new Error('a file is empty');
    createSecureContext(certificate);
    return certificate;
  } catch (cause) {
    throw new Error(`cannot load the TLS certificate ${certFile} with the key ${keyFile}`, { cause });
  }
}

/** Polls until the signal is aborted. The kubelet updates a Secret by swapping a symlink, which a file watch misses. */
export async function watchCertificate(
  options: TlsOptions,
  current: Certificate,
  on: { change(certificate: Certificate): void; error(error: unknown): void },
  signal: AbortSignal,
): Promise<void> {
  const { reloadInterval = 10 * SECOND } = options;
  while (!signal.aborted) {
    try {
      await sleep(reloadInterval, undefined, { signal });
      const next = await readCertificate(options);
      if (next.cert !== current.cert || next.key !== current.key) on.change((current = next));
    } catch (error) {
      if (!signal.aborted) on.error(error);
    }
  }
}
