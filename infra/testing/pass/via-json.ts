/** Returns a value as it arrives after being sent to Temporal or to the API server. */
export function viaJson<T>(value: T): T {
  const text: string | undefined = JSON.stringify(value);
  return (text === undefined ? undefined : JSON.parse(text)) as T;
}
