import { defineModule, defineProvider } from '../../../index.ts';
import { prometheus } from '../change-policy.controller.ts';
import { createPrometheusActivities, URL_SETTING } from './prometheus.ts';

const provider = defineProvider({
  service: prometheus,
  configure(env) {
    // Only a policy with `verify` needs the setting, so its absence blocks nothing else.
    const url = env.url(URL_SETTING);
    return { create: () => createPrometheusActivities(url) };
  },
});

export default defineModule({ controllers: new URL('..', import.meta.url), providers: [provider] });
