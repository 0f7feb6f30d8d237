// A program that embeds Pi through its SDK.
const [entry, shim, agentDir, where, starts] = process.argv.slice(2);
const { createAgentSession, DefaultResourceLoader, SessionManager, SettingsManager } = await import(entry);

const cwd = process.cwd();
const settingsManager = SettingsManager.create(cwd, agentDir);
const on = { skillReinject: { enabled: true } };
const settings =
  where === "memory" ? SettingsManager.inMemory({ ...settingsManager.getGlobalSettings(), ...on }) : settingsManager;
const options = { cwd, agentDir, settingsManager: settings };
const resourceLoader = new DefaultResourceLoader({ ...options, additionalExtensionPaths: [shim] });
await resourceLoader.reload();
if (where === "overrides") settings.applyOverrides(on);
const { session } = await createAgentSession({ ...options, resourceLoader, sessionManager: SessionManager.inMemory() });
if (starts === "True") await session.bindExtensions({});
for (const prompt of ["/skill:alpha", "And then?", "/sr"]) await session.prompt(prompt);
session.dispose();
