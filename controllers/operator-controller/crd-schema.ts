/** What the API server validates in a ClusterExtension. It refuses what upstream's CRD does, so objects suit both. */
import { conditionsSchema, withRules, type Zod } from '../../workflows/api/index.ts';

const DNS_LABEL = '[a-z0-9]([a-z0-9-]*[a-z0-9])?';
const DNS_SUBDOMAIN = new RegExp(`^${DNS_LABEL}(\\.${DNS_LABEL})*$`);

const OPERATOR = '(!=|[<>]?=|=?[<>]|~>?|\\^)';
const IDENTIFIERS = '[a-zA-Z0-9-]+(\\.[a-zA-Z0-9-]+)*';

/** Each argument lists the characters that may stand in for that part's number. */
function comparison(major: string, minor: string, patch: string): string {
  const part = (wildcards: string) => `([0${wildcards}]|[1-9][0-9]*)`;
  const suffixes = `(-${IDENTIFIERS})?(\\+${IDENTIFIERS})?`;
  return `${OPERATOR}?\\s*v?${part(major)}(\\.${part(minor)})?(\\.${part(patch)})?${suffixes}`;
}

/** Upstream's CRD takes `x` everywhere, but `*` only in these places. It also lets a leading `|` through. */
const RANGE = `^\\s*${comparison('xX*|', 'xX', 'xX*')}((\\s|\\s*(,|\\|\\|))\\s*${comparison('xX', 'xX*', 'xX')})*\\s*$`;

export function crdSchema(z: Zod) {
  return z.object({ spec: specSchema(z).optional(), status: statusSchema(z).optional() });
}

function specSchema(z: Zod) {
  const name = () => z.string().max(253).regex(DNS_SUBDOMAIN);
  const fixed = (schema: ReturnType<typeof name>) =>
    withRules(schema, { rule: 'oldSelf == self', message: 'it cannot change; create another extension instead' });
  const notEmpty = { minProperties: 1 };

  const requirement = z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() });
  const selector = z
    .object({
      matchLabels: z.record(z.string(), z.string()).optional(),
      matchExpressions: z.array(requirement).optional(),
    })
    .meta({ 'x-kubernetes-map-type': 'atomic' });
  const range = withRules(z.string().max(64), {
    rule: `self.matches(r'${RANGE}')`,
    message: 'it must be a version or a range, such as 1.2.3, 1.2.x, ~1.2 or ">=1.2, <2 || 3.x"; write a wildcard as x',
  });
  const catalog = z.object({
    packageName: fixed(name()).describe('The package to install.'),
    version: range.optional().describe('The versions to choose from. Default: all.'),
    channels: z.array(name()).max(256).optional().describe('The channels to choose from. Default: all.'),
    selector: selector.optional().describe('The labels of the ClusterCatalogs to look in. Default: all catalogs.'),
    upgradeConstraintPolicy: z
      .enum(['CatalogProvided', 'SelfCertified'])
      .default('CatalogProvided')
      .describe('SelfCertified allows any version, and not only the successors that the catalog names.'),
  });
  const enforcement = z.enum(['None', 'Strict']).describe('None allows CRD changes that may harm stored objects.');

  return z.object({
    namespace: fixed(
      z
        .string()
        .max(63)
        .regex(new RegExp(`^${DNS_LABEL}$`)),
    ).describe('Where to install the operator. It must exist.'),
    source: z.object({ sourceType: z.enum(['Catalog']), catalog }),
    install: z.object({ preflight: z.object({ crdUpgradeSafety: z.object({ enforcement }) }) }).optional(),
    serviceAccount: z
      .object({ name: fixed(name()).optional() })
      .meta(notEmpty)
      .optional()
      .describe("An account in that namespace, as which to write the operator's objects. Default: Steward's own."),
    config: z
      .object({
        configType: z.enum(['Inline']),
        inline: z
          .looseObject({})
          .meta(notEmpty)
          .describe('Its key watchNamespace limits the operator to one namespace.'),
      })
      .optional(),
  });
}

function statusSchema(z: Zod) {
  const bundle = z.object({ name: z.string().regex(DNS_SUBDOMAIN), version: z.string().regex(/^[0-9]/) });
  return z.object({
    install: z.object({ bundle }).optional().describe('The bundle that is installed.'),
    conditions: conditionsSchema(z)
      .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
      .optional(),
  });
}
