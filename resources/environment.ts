/**
 * Reads settings from environment variables. Each method returns undefined if its variable is unset or empty. It throws
 * a `SettingError` if the value is malformed, which stops the process at start-up and names the variable.
 */
export interface Environment {
  /** Reads any text, without the white space around it. */
  text(name: string): string | undefined;
  /** Reads `true` or `false`. Other common spellings, such as `1`, `yes` and `off`, are accepted too. */
  boolean(name: string): boolean | undefined;
  /** Reads a decimal number above zero. */
  number(name: string): number | undefined;
  /** Reads a whole number above zero. */
  count(name: string): number | undefined;
  /** Reads a duration from `1ms` to `24d`, such as `1h30m`, and returns it in milliseconds. */
  duration(name: string): number | undefined;
  /** Reads one of `choices`, which must be in lower case. The variable's value may be in any case. */
  oneOf<const Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined;
  /** Reads the name of a Kubernetes namespace. */
  namespace(name: string): string | undefined;
  /** Reads the `<namespace>/<name>` of a Kubernetes object. */
  ref(name: string): { namespace: string; name: string } | undefined;
  /** Returns Steward's own namespace: `STEWARD_NAMESPACE`, else the pod's namespace, else `steward-system`. */
  ownNamespace(): string;
  /** Reads an HTTP or HTTPS URL, and drops any trailing slash. The scheme is required unless `assume` is set. */
  url(name: string, options?: { assume: 'https' }): string | undefined;
  /** Reads a `host:port` to listen on. */
  address(name: string): Address | undefined;
}

/** An address that a server listens on. */
export interface Address {
  /** A host name or an IP address, without brackets. It is `0.0.0.0` if the setting has only `:port`. */
  host: string;
  /** The TCP port. With 0, the operating system picks a free one. */
  port: number;
}
