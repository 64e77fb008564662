/** The API server stores a quantity in its canonical form: `0.5` as `500m`, and `1024Mi` as `1Gi`. */

const QUANTITY_FIELDS = /^\.?spec\b.*\.(limits|requests|hard|capacity|overhead|sizeLimit|divisor|averageValue)\b/;
const QUANTITY = /^(?<number>[+-]?[\d.]+(?:[eE][+-]?\d+)?)(?:(?<binary>[KMGTPE])i|(?<decimal>[numkMGTPE]))?$/;

/** Whether the field at this path, such as `spec.hard.cpu`, holds a quantity, and both values spell the same one. */
export function isSameQuantity(path: string, one: unknown, other: unknown): boolean {
  const [a, b] = [amountOf(one), amountOf(other)];
  return QUANTITY_FIELDS.test(path) && Math.abs(a - b) <= Math.abs(b) * 1e-12;
}

/** Returns NaN for anything but a quantity. */
function amountOf(value: unknown): number {
  const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
  const { number, binary, decimal = ' ' } = QUANTITY.exec(text)?.groups ?? {};
  const factor = binary ? 1024 ** ' KMGTPE'.indexOf(binary) : 1000 ** ('num kMGTPE'.indexOf(decimal) - 3);
  return Number(number) * factor;
}
