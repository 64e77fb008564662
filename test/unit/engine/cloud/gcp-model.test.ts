import { createRequire } from 'node:module';
import { narrowModel, reachableFrom } from '../../../../activities/cloud/gcp/model.ts';

const require = createRequire(import.meta.url);
const message = (...types) => ({ fields: Object.fromEntries(types.map((type) => [`of${type}`, { type }])) });

test('a service keeps its requests and replies, and what their fields and nested types refer to', () => {
  const all = {
    Service: { methods: { Get: { requestType: 'Request', responseType: 'Reply' } } },
    Request: message('string', 'Request', 'google.protobuf.Any'),
    Reply: { ...message('Outer.Inner'), nested: { Entry: message('Deep') } },
    Outer: { nested: { Inner: message() } },
    Deep: message(),
    Unused: message('Reply'),
  };
  expect(Object.keys(reachableFrom(['Service'], all))).toEqual(['Service', 'Request', 'Reply', 'Outer', 'Deep']);
});

test("the SDK's own model shrinks to a small part, in which every type still resolves", () => {
  const model = require('@google-cloud/compute/build/protos/protos.json');
  const before = JSON.stringify(model).length;
  narrowModel(['InstanceGroupManagers', 'ZoneOperations']);
  expect(JSON.stringify(model).length).toBeLessThan(before / 10);

  const root = require('google-gax').protobuf.Root.fromJSON(model).resolveAll();
  const { Get } = root.lookupService('google.cloud.compute.v1.InstanceGroupManagers').methods;
  expect(Get.resolvedResponseType.fields.versions.resolvedType.fields).toHaveProperty('instanceTemplate');
});
