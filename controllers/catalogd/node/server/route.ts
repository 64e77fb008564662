import type { ApiVersion } from '../../catalog.ts';
import { META_FIELDS, type Meta } from '../store/meta.ts';

export interface Route {
  api: ApiVersion;
  name: string;
  contentType: string;
  /** Absent if the request is for the whole catalog. */
  query?: Meta;
}

export interface ErrorResponse {
  status: number;
  message: string;
  headers?: Record<string, string>;
}

const PATH = /^\/catalogs\/([a-z0-9][a-z0-9.-]{0,252})\/(all\.json|api\/v1\/all|api\/v1\/metas)$/;

export function route(method: string, target: string): Route | ErrorResponse {
  const url = URL.parse(target.startsWith('/') ? `http://localhost${target}` : target);
  const [, name, endpoint] = PATH.exec(url?.pathname ?? '') ?? [];
  if (!url || !name) return { status: 404, message: 'no such path' };
  if (method !== 'GET' && method !== 'HEAD') {
    return { status: 405, message: 'only GET and HEAD are allowed', headers: { allow: 'GET, HEAD' } };
  }

  if (endpoint === 'all.json') return { api: 'v1alpha1', name, contentType: 'application/json' };
  const all: Route = { api: 'v1', name, contentType: 'application/jsonl' };
  if (endpoint === 'api/v1/all') return all;

  const parameters = url.searchParams;
  const unknown = [...parameters.keys()].find((key) => !META_FIELDS.some((field) => field === key));
  if (unknown !== undefined) {
    return { status: 400, message: `unknown parameter ${JSON.stringify(unknown)}: use ${META_FIELDS.join(', ')}` };
  }
  const value = (field: keyof Meta) => parameters.get(field) ?? '';
  if (!META_FIELDS.some(value)) return all;
  return { ...all, query: { schema: value('schema'), package: value('package'), name: value('name') } };
}
