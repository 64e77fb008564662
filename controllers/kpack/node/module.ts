import { createCloudFoundryActivities } from '../../../activities/cloud-foundry/index.ts';
import { defineProvider } from '../../../index.ts';
import { cloudFoundry } from '../kpack-image.controller.ts';

export const cloudFoundryProvider = defineProvider({
  service: cloudFoundry,
  rateLimit: 20,
  configure(env) {
    const apiUrl = env.url('CF_API_HOST');
    const uaaUrl = env.url('UAA_ENDPOINT', { assume: 'https' });
    const clientName = env.text('UAA_CLIENT_NAME');
    const [file, value] = [env.text('UAA_CLIENT_SECRET_FILE'), env.text('UAA_CLIENT_SECRET')];
    const clientSecret = file ? { file } : value && { value };
    const skipTlsVerify = env.boolean('CF_SKIP_TLS_VERIFY') ?? false;

    if (apiUrl && uaaUrl && clientName && clientSecret) {
      return {
        create: () => createCloudFoundryActivities({ apiUrl, uaaUrl, clientName, clientSecret, skipTlsVerify }),
      };
    }
    const required = {
      CF_API_HOST: apiUrl,
      UAA_ENDPOINT: uaaUrl,
      UAA_CLIENT_NAME: clientName,
      'UAA_CLIENT_SECRET_FILE or UAA_CLIENT_SECRET': clientSecret,
    };
    return { missing: Object.entries(required).flatMap(([name, given]) => (given ? [] : name)) };
  },
});
