import { EVENT_ID, type Event } from 'js-yaml';
import { limitError, type DocumentLimits } from './limits.ts';
import { errorAt, placeName, type Place } from './source.ts';

interface ExpandedSize {
  bytes: number;
  depth: number;
  open: boolean;
}

/** Rejects a document that would be too large or too deep with its aliases expanded, without expanding them. */
export function checkExpansion(
  events: Event[],
  text: string,
  limits: DocumentLimits,
  placeOf: (position: number) => Place,
) {
  const anchors = new Map<string, ExpandedSize>();
  const ancestors: ExpandedSize[] = [];
  let aliasBytes = 0;

  const exceeded = (limit: keyof DocumentLimits, position: number) =>
    limitError(limits, limit, placeName(placeOf(position)));
  const addToParent = (bytes: number, depth: number) => {
    const parent = ancestors.at(-1);
    if (!parent) return;
    parent.bytes += bytes;
    parent.depth = Math.max(parent.depth, depth + 1);
  };
  const remember = ({ anchorStart, anchorEnd }: { anchorStart: number; anchorEnd: number }, node: ExpandedSize) => {
    if (anchorStart >= 0) anchors.set(text.slice(anchorStart, anchorEnd), node);
  };

  for (const event of events) {
    switch (event.type) {
      case EVENT_ID.DOCUMENT:
        anchors.clear();
        break;
      case EVENT_ID.SCALAR: {
        const bytes = event.valueEnd - event.valueStart + 1;
        if (event.anchorStart >= 0) remember(event, { bytes, depth: 0, open: false });
        addToParent(bytes, 0);
        break;
      }
      case EVENT_ID.MAPPING:
      case EVENT_ID.SEQUENCE: {
        const node = { bytes: 2, depth: 1, open: true };
        remember(event, node);
        if (ancestors.push(node) > limits.depth) throw exceeded('depth', event.start);
        break;
      }
      case EVENT_ID.POP: {
        const node = ancestors.pop();
        if (!node) break;
        node.open = false;
        addToParent(node.bytes, node.depth);
        break;
      }
      case EVENT_ID.ALIAS: {
        const name = text.slice(event.anchorStart, event.anchorEnd);
        const node = anchors.get(name);
        if (!node) throw errorAt(placeOf(event.anchorStart), `there is no anchor for the alias *${name}`);
        if (node.open) throw errorAt(placeOf(event.anchorStart), `the anchor &${name} contains itself`);
        if ((aliasBytes += node.bytes) > limits.aliasBytes) throw exceeded('aliasBytes', event.anchorStart);
        if (ancestors.length + node.depth > limits.depth) throw exceeded('depth', event.anchorStart);
        addToParent(node.bytes, node.depth);
      }
    }
  }
}
