/** The node's network. Its private addresses exist only in the namespace that `run.ts` has made. */
import { readFileSync, writeFileSync } from 'node:fs';
import { sh } from '../machine/cache.ts';

export const NODE_IP = '10.88.0.1';
export const POD_RANGE = '10.88.0.0/24';
export const BRIDGE = 'cni0';

/** As the tests' API server is told. Its first address is that of the Service `kubernetes`. */
const SERVICE_RANGE = '10.0.0.0/24';

export function createNetwork(apiServerPort) {
  const interfaces = readFileSync('/proc/net/dev', 'utf8').match(/^ *(eth|en|wl)\w+:/m);
  if (process.ppid !== 1 || interfaces) throw new Error('a node needs namespaces of its own: run "npm run test:pods"');

  // Without an address of its own, a bridge takes that of a pod, and loses it when the pod goes.
  sh(['ip', 'link', 'add', BRIDGE, 'address', '02:00:00:00:00:01', 'up', 'type', 'bridge']);
  sh(['ip', 'address', 'add', `${NODE_IP}/24`, 'dev', BRIDGE]);
  sh(['ip', 'route', 'add', SERVICE_RANGE, 'dev', BRIDGE]);
  for (const setting of ['ip_forward', `conf/${BRIDGE}/route_localnet`]) {
    writeFileSync(`/proc/sys/net/ipv4/${setting}`, '1');
  }
  writeFileSync('/etc/hosts', `127.0.0.1 localhost\n${NODE_IP} node\n`);
  writeFileSync('/etc/resolv.conf', `nameserver ${NODE_IP}\nsearch cluster.local\n`);

  // The tests' servers listen on loopback. These rules come before kube-proxy's, and lead the pods there.
  const input = `table ip tests {
    set shared { type inet_service; }
    chain prerouting {
      type nat hook prerouting priority -110;
      ip daddr 10.0.0.1 tcp dport 443 dnat to 127.0.0.1:${apiServerPort}
      ip daddr ${NODE_IP} tcp dport @shared dnat to 127.0.0.1
    }
  }`;
  sh(['nft', '--file', '-'], { input });
}

/** Lets every pod reach this loopback port of the node at the same port of its own loopback. See `loopback-plugin.js`. */
export function shareWithPods(port) {
  sh(['nft', `add element ip tests shared { ${port} }`]);
}

/** From now on, the pods' new connections to this port are refused. */
export function hideFromPods(port) {
  sh(['nft', `delete element ip tests shared { ${port} }`]);
}
