import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { deepEqual } from '../../../../index.ts';
import { readJson, writeJson } from '../../../../lib/json-file.ts';

const Served = z.array(
  z.object({
    api: z.enum(['v1alpha1', 'v1']),
    name: z.string(),
    source: z.object({
      ref: z.string(),
      pullSecret: z.object({ namespace: z.string(), name: z.string() }).optional(),
      skipTlsVerify: z.boolean().optional(),
    }),
  }),
);
type Served = z.infer<typeof Served>;

/** Saves what each catalog serves, so that a replica can start serving while the API server is down. */
export class ServedCache {
  readonly #file: string;

  constructor(dataDir: string) {
    this.#file = path.join(dataDir, 'served.json');
  }

  /** A missing or damaged file counts as empty, because it is only a cache. */
  read(): Served {
    try {
      return Served.parse(readJson(this.#file));
    } catch {
      return [];
    }
  }

  write(served: Served): void {
    if (deepEqual(served, this.read())) return;
    mkdirSync(path.dirname(this.#file), { recursive: true });
    writeJson(this.#file, served);
  }
}
