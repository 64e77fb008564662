import { isSameQuantity } from '../../../activities/kubernetes/quantity.ts';

test.each([
  [0.5, '500m', true],
  ['1024Mi', '1Gi', true],
  ['1e6', '1M', true],
  ['1E', '1000P', true],
  ['0.0001', '100u', true],
  ['0Gi', '0', true],
  ['1G', '1Gi', false],
  ['500m', '501m', false],
  ['0', undefined, false],
  ['', '0', false],
  ['lots', 'lots', false],
])('that %j and %j are the same quantity is %s', (one, other, expected) => {
  expect(isSameQuantity('spec.containers[name=web].resources.limits.cpu', one, other)).toBe(expected);
});

test.each(['data.limits', '.spec.template.spec.containers.env.value'])('%s holds text, and no quantity', (path) => {
  expect(isSameQuantity(path, '1000m', '1')).toBe(false);
});
