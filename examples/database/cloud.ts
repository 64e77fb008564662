/** The activities that call the cloud's API. It gives every request to create something a new ID, as many APIs do. */
import { notDone, readSecret, type KeyedCall, type KubernetesClient, type SecretRef } from 'kube-steward';

export type CloudClient = ReturnType<typeof cloudClient>;

/** A database or a snapshot. */
interface Instance {
  id: string;
  state: 'pending' | 'available';
  host: string;
  sizeGb: number;
  passwordVersion?: string;
}

export function cloudClient(url: string, kubernetes: KubernetesClient) {
  async function get<Reply>(path: string, { signal }: KeyedCall): Promise<Reply | undefined> {
    const response = await fetch(`${url}/${path}`, { signal });
    if (response.status === 404) return undefined;
    if (!response.ok) throw new Error(`the cloud answered ${response.status} to GET ${path}`);
    return (await response.json()) as Reply;
  }

  async function send(method: string, path: string, body: object, call: KeyedCall): Promise<string> {
    call.checkDeadline();
    const response = await fetch(`${url}/${path}`, { method, body: JSON.stringify(body), signal: call.writeSignal });
    if (response.ok) return ((await response.json()) as Instance).id;
    const error = new Error(`the cloud answered ${response.status} to ${method} ${path}`);
    // After a 5xx, the request may have taken effect all the same.
    throw response.status < 500 ? notDone(error) : error;
  }

  const pathOf = (id: string) => `instances/${encodeURIComponent(id)}`;
  return {
    // The key goes into a tag, by which `findCreated` recognises what an earlier attempt has made.
    create: (database: { name: string; sizeGb: number }, call: KeyedCall) =>
      send('POST', 'databases', { ...database, tag: call.idempotencyKey }, call),
    snapshot: (id: string, call: KeyedCall) => send('POST', 'snapshots', { name: id, tag: call.idempotencyKey }, call),
    findCreated: async (what: 'databases' | 'snapshots', call: KeyedCall) =>
      (await get<Instance[]>(`${what}?tag=${call.idempotencyKey}`, call))?.[0]?.id,

    describe: (id: string, call: KeyedCall) => get<Instance>(pathOf(id), call),
    async setPassword(
      { id, version, password }: { id: string; version: string; password: SecretRef },
      call: KeyedCall,
    ) {
      const body = { password: await readSecret(kubernetes, password, call), passwordVersion: version };
      await send('PATCH', pathOf(id), body, call);
    },
    resize: ({ id, sizeGb }: { id: string; sizeGb: number }, call: KeyedCall) =>
      send('PATCH', pathOf(id), { sizeGb }, call),
    remove: (id: string, call: KeyedCall) => send('DELETE', pathOf(id), {}, call),
  };
}
