/** Stands in for CoreDNS. It knows the addresses of Services, and no other name. */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { Service } from '../../../resources/kinds/index.ts';
import { NODE_IP } from './network.ts';

const HEADER_BYTES = 12;
const TYPE_A = 1;
const [FOUND, NO_SUCH_NAME] = [0x8580, 0x8583];
/** The name in the question, type A, class IN, five seconds to live, and four bytes of address to follow. */
const RECORD = Buffer.from('c00c' + '0001' + '0001' + '00000005' + '0004', 'hex');

export async function startDns(api) {
  const socket = createSocket('udp4', (query, { port, address }) => {
    // A client that gets no answer asks again.
    answer(api, query)
      .then((reply) => socket.send(reply, port, address))
      .catch(() => {});
  });
  await once(socket.bind(53, NODE_IP), 'listening');
  return socket;
}

async function answer(api, query) {
  const labels = [];
  let at = HEADER_BYTES;
  for (; query[at] > 0; at += query[at] + 1) labels.push(query.toString('ascii', at + 1, at + 1 + query[at]));
  const [name, namespace, ...domain] = labels;
  const service = domain.join('.') === 'svc.cluster.local' && (await api.get(Service, { namespace, name }));
  const hasRecord = service && query.readUInt16BE(at + 1) === TYPE_A;

  const header = Buffer.alloc(HEADER_BYTES);
  const fields = [query.readUInt16BE(0), service ? FOUND : NO_SUCH_NAME, 1, hasRecord ? 1 : 0];
  for (const [index, value] of fields.entries()) header.writeUInt16BE(value, index * 2);
  const record = hasRecord ? [RECORD, Buffer.from(service.spec.clusterIP.split('.'))] : [];
  return Buffer.concat([header, query.subarray(HEADER_BYTES, at + 5), ...record]);
}
