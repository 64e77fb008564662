#!/usr/bin/env node
// A CNI plugin that forwards the range of the tests' ports from a pod's loopback to the node.
// Steward takes a GCP or Azure endpoint for a simulator only if it is on loopback.
import { execFileSync } from 'node:child_process';
import { json } from 'node:stream/consumers';

const { CNI_COMMAND, CNI_NETNS, CNI_IFNAME } = process.env;
const { nodeIp, prevResult } = await json(process.stdin);

if (CNI_COMMAND === 'ADD') {
  const input = `table ip tests {
    chain output { type nat hook output priority -100; ip daddr 127.0.0.1 tcp dport 20000-32000 dnat to ${nodeIp}; }
    chain postrouting { type nat hook postrouting priority 100; ip saddr 127.0.0.1 oif ${CNI_IFNAME} masquerade; }
  }`;
  const script = `echo 1 > /proc/sys/net/ipv4/conf/${CNI_IFNAME}/route_localnet && nft --file -`;
  execFileSync('nsenter', [`--net=${CNI_NETNS}`, 'sh', '-c', script], { input });
  console.log(JSON.stringify(prevResult));
}
