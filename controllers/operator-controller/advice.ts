const LOOK_IN_CATALOGS = 'Run steward catalog show <package>, and correct spec.source.catalog or the catalog.';

export const advice = {
  NoCatalog: 'Create a ClusterCatalog, or correct spec.source.catalog.selector.',
  InvalidFilter: 'Correct the field of spec.source.catalog that the message names.',
  InvalidCatalog: 'Correct the package in that catalog, or leave the catalog out with spec.source.catalog.selector.',
  PackageNotFound:
    'Find the package with steward catalog search. Add a catalog that has it, or create the extension again.',
  ChannelNotFound: LOOK_IN_CATALOGS,
  VersionNotFound: LOOK_IN_CATALOGS,
  NoUpgradeEdge: 'Ask for one of the successors, or set upgradeConstraintPolicy to SelfCertified at your own risk.',
  AmbiguousCatalogs: 'Give one of the catalogs a higher spec.priority, or set spec.source.catalog.selector.',
  UnsupportedBundle: 'Set spec.source.catalog.version to another bundle. Whatever is installed keeps running.',
  InvalidImage: "Correct the bundle's image in the catalog, or set spec.source.catalog.version to another bundle.",
  InvalidConfiguration: 'Set watchNamespace as the message says, in spec.config.inline or in the annotation.',
  InstallFailed: 'Follow the message, or ask for another version. Rejected content is retried only if forced.',
  UpgradeFailed:
    'Follow the message, or ask for the installed version or another one. The installed one keeps running.',
  ErrorGettingReleaseState: 'Let Helm finish. Steward takes over a pending revision once its time limit has passed.',
  OperatorUnavailable: "Look at the Deployment's pods and Events. An upgrade that fixes it does not wait for this.",
};
