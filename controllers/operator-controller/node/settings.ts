export const CA_FILE = 'STEWARD_CATALOG_CA_FILE';
export const OLM_NAMESPACE = { setting: 'OLM_NAMESPACE', default: 'olmv1-system' };
