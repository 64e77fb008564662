/** What `runPass` takes and returns. */
import type { KeyedCall } from '../../../activities/call.ts';
import type { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import type { Patch } from '../../../resources/json.ts';
import type { Kind } from '../../../resources/kind.ts';
import type { Metadata, Ref, Resource } from '../../../resources/object.ts';
import type { Service } from '../../../workflows/api/service.ts';
import type { RecordedEvent } from '../handles.ts';

/** The object of a pass. It needs only a name, and the fields that have no default. It may have a status. */
export type TestObject<Body> = { metadata: Ref & Partial<Metadata> } & (unknown extends Body ? object : Patch<Body>);

/** Another object in the cluster, as in a YAML file. It may have a status. */
export interface TestManifest {
  /** Its group and version, such as `apps/v1`. */
  apiVersion: string;
  /** Its kind, such as `Deployment`. */
  kind: string;
  /** The namespace defaults to that of the pass's own object, or else to `default`. */
  metadata: Ref & Partial<Metadata>;
  /** Its other fields, such as `spec`, `data` and `status`. */
  [field: string]: unknown;
}

/** Fake activities, under the keys of a controller's `uses`. Give those that the pass calls. They need not be async. */
export type FakeServices<Uses> = {
  [Key in keyof Uses]?: Uses[Key] extends Service<infer A>
    ? {
        [Name in keyof A]?: (
          input: Parameters<A[Name]>[0],
          call: KeyedCall,
        ) => ReturnType<A[Name]> | Awaited<ReturnType<A[Name]>>;
      }
    : never;
};

/** The options that the first pass and the later ones share. */
export interface CommonPassOptions<Uses> {
  /** Other objects to put into the cluster. If one exists, the fields are merged into it. Default: none. */
  objects?: readonly TestManifest[];
  /**
   * The activities of the controller's services. A function is called before each pass with a client of the in-memory
   * cluster, for activities that need one. Default: those of the previous pass, if there is one.
   */
  services?: FakeServices<Uses> | ((kubernetes: KubernetesClient) => FakeServices<Uses>);
  /** The value of `pass.forced`. Default: false, unless a forced pass has failed or the object requests one. */
  forced?: boolean;
  /** Has a change policy hold what this pass asks of `pass.permit`, except a `repair`. Default: false. */
  holdChanges?: boolean;
}

/** The options of `runPass`. */
export interface RunPassOptions<Settings = unknown, Uses = unknown> extends CommonPassOptions<Uses> {
  /** The value of `pass.settings`. Default: what the controller's `settings` reads from `env`. */
  settings?: Settings;
  /** The environment variables that the controller's `settings` reads. Default: none. */
  env?: Record<string, string>;
  /** When the pass starts, as a date or in epoch milliseconds. Default: the real time. */
  now?: Date | number;
}

/** What happens between one pass and the next, in the order of these fields. */
export interface NextPassOptions<Body = unknown, Uses = unknown> extends CommonPassOptions<Uses> {
  /** How many milliseconds go by. Default: 0. */
  after?: number;
  /** Gives the approval that the previous pass waits for, as the `approve` command does. */
  approve?: boolean;
  /** A merge patch of the pass's own object, in which `null` removes a field. */
  patch?: Patch<Resource<Body>>;
  /** Other objects to delete. */
  deleteObjects?: readonly TestManifest[];
  /** Deletes the pass's own object, so that the pass runs `cleanup`. */
  delete?: boolean;
}

/** How a pass ended. It has no undefined fields, so a test can compare it whole, and a failure then shows the message. */
export interface PassOutcome {
  /**
   * `failed` means that the pass threw, and would be retried. `stale` means that it threw a `StaleError`. `skipped`
   * means that the controller was not called, as for an object that is suspended, not selected, or gone.
   */
  type: 'converged' | 'waiting' | 'blocked' | 'failed' | 'stale' | 'skipped';
  /** One CamelCase word. It is absent if the pass converged. */
  reason?: string;
  /** The outcome's message, or that of the error. It is absent if the pass converged. */
  message?: string;
}

/** One call of `pass.log`, or a warning of the lifecycle's. */
export interface LogEntry {
  /** The method that was called. */
  level: 'debug' | 'info' | 'warn' | 'error';
  /** Its first argument. */
  message: string;
  /** Its second argument, if it had one. */
  fields?: Record<string, unknown>;
}

/** What a pass did, and the cluster as it left it. Later passes do not change this. */
export interface PassReport<Body = unknown, Uses = unknown> {
  /** How the pass ended. */
  outcome: PassOutcome;
  /** What the pass threw, with its stack, or undefined if it returned. */
  error: unknown;
  /** The pass's own object with all its fields, or undefined if it is gone. */
  object: Resource<Body> | undefined;
  /** The label of each step and sleep in order, including those of the lifecycle. */
  steps: string[];
  /** The labels of the steps that are writes, to Kubernetes or to a service, even if they failed. */
  writes: string[];
  /** What the pass logged. */
  log: LogEntry[];
  /** The Events that this pass and the earlier ones have recorded. */
  events: RecordedEvent[];
  /** Milliseconds until the next poll, check or retry, or undefined if only a change would start a pass. */
  requeueAfter: number | undefined;
  /** Returns an object with all its fields, or undefined. The namespace defaults to that of the pass's own object. */
  get<Other>(this: void, kind: Kind<Other>, where: string | Ref): Resource<Other> | undefined;
  /** Returns the objects of a kind in all namespaces. */
  list<Other>(this: void, kind: Kind<Other>): Resource<Other>[];
  /** Runs another pass from the cluster, the workflow's state and the time that this one left. */
  next(this: void, options?: NextPassOptions<Body, Uses>): Promise<PassReport<Body, Uses>>;
}
