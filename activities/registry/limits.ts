import { DEFAULT_DOCUMENT_LIMITS } from '../../lib/documents/limits.ts';

const MIB = 1024 * 1024;

/** Limits on an image's content. Each default is far above what real images need. */
const DEFAULT_LIMITS = {
  /** All layers together, uncompressed. It also limits derived content, which links and aliases can multiply. */
  unpackedBytes: 2048 * MIB,
  /** Files, links and directories in all layers together. */
  files: 250_000,
  /** The size of a file that is read. Files that are not read, such as a base image's programs, may be larger. */
  fileBytes: 512 * MIB,
  documents: 1_000_000,
  ...DEFAULT_DOCUMENT_LIMITS,
};

export type Limits = typeof DEFAULT_LIMITS;

/** The environment variable that changes each limit. */
export const LIMIT_SETTINGS: Record<keyof Limits, string> = {
  unpackedBytes: 'STEWARD_IMAGE_MAX_BYTES',
  files: 'STEWARD_IMAGE_MAX_FILES',
  fileBytes: 'STEWARD_IMAGE_MAX_FILE_BYTES',
  documents: 'STEWARD_IMAGE_MAX_DOCUMENTS',
  documentBytes: 'STEWARD_IMAGE_MAX_DOCUMENT_BYTES',
  documentValues: 'STEWARD_IMAGE_MAX_DOCUMENT_VALUES',
  depth: 'STEWARD_IMAGE_MAX_DEPTH',
  aliasBytes: 'STEWARD_IMAGE_MAX_ALIAS_BYTES',
};

export function limitsWithDefaults(limits: Partial<Limits> = {}): Limits {
  return { ...DEFAULT_LIMITS, ...limits };
}
