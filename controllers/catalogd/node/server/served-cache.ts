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

/** What each catalog last served, for a replica that starts while the API server is down. */
export class ServedCache {
  readonly #file: string;

  constructor(dataDir: string) {
    this.#file = path.join(dataDir, 'served.json');
  }

  /** It is only a cache, so a file that is missing or damaged holds nothing. */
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
