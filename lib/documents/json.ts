import { errorAt, placeIn, type Json, type Place } from './source.ts';

export function parseJson(text: string, start: Place): Place & { value: Json } {
  try {
    return { ...placeIn(start, text, text.search(/\S/)), value: JSON.parse(text) };
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = Math.min(positionIn(message) ?? unexpectedTokenAt(text), text.trimEnd().length);
    const problem = message.replace(/( in JSON)? at position \d+.*|, (\.\.\.)?".*/s, '');
    throw errorAt(placeIn(start, text, position), `invalid JSON: ${problem}`);
  }
}

function positionIn(message: string): number | undefined {
  const position = /at position (\d+)( \(line \d+ column \d+\))?$/.exec(message)?.[1];
  return position === undefined ? undefined : Number(position);
}

/** V8 reports no position for an unexpected token, so search for the shortest prefix that contains one. */
function unexpectedTokenAt(text: string): number {
  let [low, high] = [0, text.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (hasUnexpectedToken(text.slice(0, middle + 1))) high = middle;
    else low = middle + 1;
  }
  return low;
}

function hasUnexpectedToken(text: string): boolean {
  try {
    JSON.parse(text);
    return false;
  } catch (error) {
    return (error as SyntaxError).message.endsWith('is not valid JSON');
  }
}
