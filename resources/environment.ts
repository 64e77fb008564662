/**
 * Reads settings. Each method gives undefined for a variable that is unset or empty. For a malformed one it throws,
 * which ends the process at start with a line that names the variable.
 */
export interface Environment {
  text(name: string): string | undefined;
  boolean(name: string): boolean | undefined;
  /** Above zero. */
  number(name: string): number | undefined;
  /** A whole number above zero. */
  count(name: string): number | undefined;
  /** Above zero, in milliseconds. */
  duration(name: string): number | undefined;
  /** One of the choices, in any letter case. */
  oneOf<const Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined;
  /** The name of a Kubernetes namespace. */
  namespace(name: string): string | undefined;
  /** `<namespace>/<name>` of a Kubernetes object. */
  ref(name: string): { namespace: string; name: string } | undefined;
  /** Steward's own: `STEWARD_NAMESPACE`, else the pod's, else `steward-system`. */
  ownNamespace(): string;
  /** HTTP or HTTPS, returned without a trailing slash. The scheme is required unless `assume` gives one. */
  url(name: string, options?: { assume: 'https' }): string | undefined;
  /** `host:port`, to listen on. */
  address(name: string): Address | undefined;
}

export interface Address {
  host: string;
  port: number;
}
