import { DocumentError } from '../../lib/documents/limits.ts';
import { LIMIT_SETTINGS, type Limits } from './limits.ts';

/**
 * An image could not be pulled or read. Messages go into statuses, so they must contain no secret, and nothing that
 * varies between attempts, such as a local port or a temporary path.
 */
export abstract class ImageError extends Error {
  /** Whether the same digest or malformed reference is certain to fail again. A tag can still move to another one. */
  abstract readonly lasting: boolean;
}

type PullFailure = Partial<Pick<PullError, 'lasting' | 'delay' | 'notFound'>>;

/** The image could not be fetched, or is not the kind of image that was asked for. */
export class PullError extends ImageError {
  override readonly name = 'PullError';
  readonly lasting: boolean;
  /** How many milliseconds the registry asked the client to wait. */
  readonly delay: number | undefined;
  /** The registry says that it has no such manifest or blob. */
  readonly notFound: boolean;

  constructor(message: string, { lasting = false, delay, notFound = false }: PullFailure = {}) {
    super(message);
    this.lasting = lasting;
    this.delay = delay;
    this.notFound = notFound;
  }
}

/** The image's files cannot be parsed, or exceed a limit. */
export class ContentError extends ImageError {
  override readonly name = 'ContentError';
  readonly lasting = true;
}

/** The local disk failed. */
export class StoreError extends ImageError {
  override readonly name = 'StoreError';
  readonly lasting = false;
}

/** Converts a document error or a file system error to an `ImageError`. Returns any other error unchanged. */
export function asImageError(error: unknown): unknown {
  if (error instanceof DocumentError) {
    return new ContentError(error.message + (error.limit ? `, the limit set by ${LIMIT_SETTINGS[error.limit]}` : ''));
  }

  const { syscall, message } = (error ?? {}) as Partial<NodeJS.ErrnoException>;
  return syscall && message ? new StoreError(`cannot use the data folder: ${message.split(',')[0]}`) : error;
}

const IMAGE_UNITS = {
  unpackedBytes: 'unpacked bytes',
  files: 'files',
  fileBytes: 'bytes in one file',
  documents: 'documents',
};

export function imageLimitError(limits: Limits, name: keyof typeof IMAGE_UNITS, subject: string): ContentError {
  const excess = `more than ${limits[name]} ${IMAGE_UNITS[name]}`;
  return new ContentError(`${subject}: ${excess}, the limit set by ${LIMIT_SETTINGS[name]}`);
}
