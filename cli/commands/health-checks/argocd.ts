/**
 * Writes health checks in Lua, for Argo CD.
 *
 * The scripts use no string library, because Argo CD provides it only together with `io` and the whole of `os`.
 */
import { STATUS } from '../../../resources/health.ts';
import { SUSPEND } from '../../../resources/object.ts';
import type { FieldPath, HealthTest } from '../../../workers/program/health-check.ts';
import { BLOCKED_PREFIX, type KindCheck } from './checks.ts';

/** This is no whole ConfigMap, so that `kubectl apply` cannot replace Argo CD's other settings with it. */
export function argoCdPatch(checks: readonly KindCheck[]) {
  const keyOf = ({ kind: { group, kind } }: KindCheck) => (group ? `${group}_${kind}` : kind);
  const entries = checks.map((check) => [`resource.customizations.health.${keyOf(check)}`, scriptOf(check)] as const);
  return { data: Object.fromEntries(entries) };
}

const HELPERS = `local function get(...)
  local value = obj
  for _, key in ipairs({...}) do
    if type(value) ~= "table" then return nil end
    value = value[key]
  end
  return value
end

local function condition(name)
  for _, one in ipairs(get("status", "conditions") or {}) do
    if one.type == name then return one end
  end
  return {}
end

local function isCurrent(part)
  return part.observedGeneration == nil or part.observedGeneration == obj.metadata.generation
end

local function holds(name, status, reason)
  local one = condition(name)
  return one.status == status and isCurrent(one) and (reason == nil or one.reason == reason)
end

local function explain(name)
  local one = condition(name)
  if not isCurrent(one) then return nil end
  if one.reason and one.message and one.message ~= "" then return one.reason .. ": " .. one.message end
  return one.reason or one.message
end

-- Whether the text is "false" in any letter case.
local function spellsFalse(text, start, at)
  local letter = ({{"f", "F"}, {"a", "A"}, {"l", "L"}, {"s", "S"}, {"e", "E"}})[at]
  if letter == nil then return text == start end
  return spellsFalse(text, start .. letter[1], at + 1) or spellsFalse(text, start .. letter[2], at + 1)
end

local suspension = get("metadata", "annotations", "${SUSPEND}")
local suspended = suspension ~= nil and not spellsFalse(suspension, "", 1)
local observed = isCurrent(get("status") or {})`;

const TROUBLE_IN_CONDITIONS = `local troubled = condition("Stalled").status == "True" or condition("Reconciling").status == "True"
local blocked = holds("Stalled", "True")
local trouble = explain("Stalled") or explain("Reconciling")`;

const TROUBLE_IN_ANNOTATION = `local trouble = get("metadata", "annotations", "${STATUS}")
local troubled = trouble ~= nil
-- A text has a prefix if it sorts between the prefix and the prefix followed by a high character.
local blocked = troubled and trouble > '${BLOCKED_PREFIX}' and trouble < '${BLOCKED_PREFIX}~'`;

function scriptOf({ ready, failed, appliesTo, annotated }: KindCheck): string {
  const unseen = quote('Waiting for the controller to reconcile this generation');
  const rules = [
    rule('obj.metadata.deletionTimestamp', 'Progressing', 'trouble or "Being deleted"'),
    appliesTo && rule(lua({ not: appliesTo }), 'Healthy', quote('Not managed by this controller')),
    rule('blocked', 'Degraded', 'trouble'),
    failed && rule(`observed and ${lua(failed)}`, 'Degraded', explain(failed, 'Failed')),
    rule('suspended', 'Suspended', 'suspension'),
    rule('troubled or not observed', 'Progressing', `trouble or ${unseen}`),
    rule(lua(ready), 'Healthy', '""'),
    `return {status = "Progressing", message = ${explain(ready, 'Waiting for a pass to succeed')}}`,
  ];
  const trouble = annotated ? TROUBLE_IN_ANNOTATION : TROUBLE_IN_CONDITIONS;
  return `${HELPERS}\n${trouble}\n\n${rules.filter(Boolean).join('\n')}\n`;
}

function rule(test: string, status: string, message: string): string {
  return `if ${test} then\n  return {status = "${status}", message = ${message}}\nend`;
}

function lua(test: HealthTest): string {
  if ('all' in test) return `(${test.all.map(lua).join(' and ')})`;
  if ('any' in test) return `(${test.any.map(lua).join(' or ')})`;
  if ('not' in test) return `not ${lua(test.not)}`;
  if ('has' in test) return `(${call('get', test.has)} ~= nil)`;
  if ('condition' in test) return call('holds', [test.condition, test.status, ...(test.reason ? [test.reason] : [])]);
  const text = (part: string | FieldPath) => (typeof part === 'string' ? quote(part) : `(${call('get', part)} or "")`);
  return `(${call('get', test.field)} == ${test.equals.map(text).join(' .. ') || '""'})`;
}

/** Returns an expression for the reason and message of the first of the test's conditions that has them. */
function explain(test: HealthTest, otherwise: string): string {
  return [...conditionsIn(test).map((type) => call('explain', [type])), quote(otherwise)].join(' or ');
}

function conditionsIn(test: HealthTest): string[] {
  if ('all' in test) return test.all.flatMap(conditionsIn);
  if ('any' in test) return test.any.flatMap(conditionsIn);
  if ('not' in test) return conditionsIn(test.not);
  return 'condition' in test ? [test.condition] : [];
}

function call(name: string, texts: readonly string[]): string {
  return `${name}(${texts.map(quote).join(', ')})`;
}

/** Lua 5.1 has no `\u` escapes, so quotes, backslashes and control characters get its decimal ones. */
function quote(text: string): string {
  return `"${text.replace(/["\\]|[^ -\uffff]/g, (one) => `\\${String(one.charCodeAt(0)).padStart(3, '0')}`)}"`;
}
