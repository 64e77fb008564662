/** A real Prometheus with the chart's rules, which scrapes Steward as the Prometheus Operator would have it do. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { render, roleOf } from './chart.ts';
import { eventually } from './eventually.ts';

/** What the chart renders for Prometheus and Grafana. `alerts` are the chart's values of that name. */
export async function renderMonitoring(alerts = {}) {
  const on = { enabled: true };
  const objects = await render({ serviceMonitor: on, dashboard: on, alerts: { ...on, ...alerts } });
  const dashboard = JSON.parse(objects('ConfigMap')[0].data['steward.json']);
  return { objects, dashboard, rules: objects('PrometheusRule')[0].spec.groups.flatMap(({ rules }) => rules) };
}

/**
 * `targets` has the URL of each role's process, such as `{ dispatcher: steward.url }`. Give a process that runs all roles
 * as the dispatcher, which is the only role that a rule selects. Every time in the rules is cut to a few seconds, so
 * also give Steward a short STEWARD_COMPARE_INTERVAL. Prometheus stops with the workspace, and needs 5 s to begin.
 */
export async function startPrometheus(workspace, targets) {
  const { objects, rules } = await renderMonitoring({ stuckFor: '1s', behindFor: '2s' });
  const hurried = rules.map((rule) => ({
    ...rule,
    expr: rule.expr.replaceAll(/\[\d+m\]/g, '[2s]'),
    for: rule.for && '1s',
  }));
  const file = (name) => workspace.path('prometheus', name);
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '500ms' },
    rule_files: [file('rules.json')],
    scrape_configs: [scrapeConfig(objects, targets)],
  };
  mkdirSync(file(''), { recursive: true });
  writeFileSync(file('rules.json'), JSON.stringify({ groups: [{ name: 'steward', rules: hurried }] }));
  return launchPrometheus(workspace, config);
}

/** Starts a Prometheus with this configuration. */
export async function launchPrometheus(workspace, config) {
  const tools = await ensureTools(['prometheus']);
  const file = (name) => workspace.path('prometheus', name);
  mkdirSync(file(''), { recursive: true });
  writeFileSync(file('config.json'), JSON.stringify(config));

  const address = `127.0.0.1:${await workspace.ports.take('prometheus')}`;
  const flags = {
    'config.file': file('config.json'),
    'storage.tsdb.path': file('data'),
    'web.listen-address': address,
  };
  const daemon = workspace.daemon({
    name: 'prometheus',
    command: [tools.prometheus, ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)],
    ready: async () => (await fetch(`http://${address}/-/ready`)).ok,
  });
  await daemon.start();
  return new Prometheus(`http://${address}`, daemon);
}

class Prometheus {
  constructor(url, daemon) {
    Object.assign(this, { url, daemon });
  }

  /** The result of an instant query: each series' labels, and its `value`. */
  async query(query) {
    const response = await fetch(`${this.url}/api/v1/query?${new URLSearchParams({ query })}`);
    const { data, error } = await response.json();
    if (error) throw new Error(`${error}: ${query}`);
    return data.result.map(({ metric, value }) => ({ ...metric, value: Number(value[1]) }));
  }

  /** The labels of the firing alerts that have these labels, such as `{ alertname, controller }`. */
  firing(labels = {}) {
    const matchers = Object.entries(labels).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
    return this.query(`ALERTS{${['alertstate="firing"', ...matchers].join(',')}}`);
  }

  /** Waits until an alert with these labels fires. */
  fires(labels) {
    return eventually(async () => expect(await this.firing()).toContainEqual(expect.objectContaining(labels)));
  }

  /** Waits until no alert with these labels fires. */
  clears(labels) {
    return eventually(async () => expect(await this.firing(labels)).toEqual([]));
  }
}

/** The operator sets the labels in `static_configs`, and then applies the ServiceMonitor's own settings. */
function scrapeConfig(objects, targets) {
  const [endpoint] = objects('ServiceMonitor')[0].spec.endpoints;
  const { name: service, namespace } = objects('Service').find((one) => roleOf(one) === 'metrics').metadata;
  const static_configs = Object.entries(targets).map(([role, url]) => {
    const { metadata, spec } = objects('Deployment').find((one) => roleOf(one) === role);
    const discovered = Object.entries(spec.template.metadata.labels).map(([name, value]) => [
      `__meta_kubernetes_pod_label_${name.replaceAll(/\W/g, '_')}`,
      value,
    ]);
    const pod = { pod: `${metadata.name}-0`, container: spec.template.spec.containers[0].name };
    const labels = { job: service, service, namespace, endpoint: endpoint.port, ...pod };
    return { targets: [new URL(url).host], labels: { ...labels, ...Object.fromEntries(discovered) } };
  });
  const relabel_configs = endpoint.relabelings.map(({ sourceLabels, targetLabel, ...rest }) => ({
    ...rest,
    source_labels: sourceLabels,
    target_label: targetLabel,
  }));
  return { job_name: 'steward', honor_labels: endpoint.honorLabels, static_configs, relabel_configs };
}
