// No editor, and nothing that reaches beyond the broker. With SAVE set, the open window goes to disk each second.
const saved = { module: "localfilesystem", config: { flushInterval: 1 } };

module.exports = {
  contextStorage: { default: process.env.SAVE ? saved : { module: "memory" } },
  credentialSecret: false,
  diagnostics: { enabled: false },
  externalModules: { autoInstall: false, modules: { allowInstall: false }, palette: { allowInstall: false } },
  httpAdminRoot: false,
  httpNodeRoot: false,
  logging: { console: { level: "warn" } },
  telemetry: { enabled: false, updateNotification: false },
  uiHost: "127.0.0.1",
};
