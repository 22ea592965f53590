// The OHIF mode: one viewport. It has no measuring tools, since nothing would save what they draw.

const TOOLS = "default";

/** @param {any} ohif */
function onModeEnter({ servicesManager, extensionManager }) {
  const { toolNames, Enums } = extensionManager.getModuleEntry(
    "@ohif/extension-cornerstone.utilityModule.tools",
  ).exports;
  const { Primary, Secondary, Auxiliary } = Enums.MouseBindings;
  /** @param {string} toolName @param {number[]} buttons */
  const tool = (toolName, ...buttons) => ({ toolName, bindings: buttons.map((mouseButton) => ({ mouseButton })) });
  servicesManager.services.toolGroupService.createToolGroupAndAddTools(TOOLS, {
    active: [tool(toolNames.WindowLevel, Primary), tool(toolNames.Pan, Auxiliary), tool(toolNames.Zoom, Secondary)],
  });
}

/** @param {any} ohif */
function onModeExit({ servicesManager: { services } }) {
  services.toolGroupService.destroy();
  services.syncGroupService.destroy();
  services.cornerstoneViewportService.destroy();
}

export const STACK = "@ohif/extension-default.sopClassHandlerModule.stack";

export default {
  id: "radcarve-label",
  modeFactory: () => ({
    id: "radcarve-label",
    routeName: "label",
    displayName: "RadCarve",
    onModeEnter,
    onModeExit,
    isValidMode: () => ({ valid: true }),
    routes: [{ path: "label", layoutTemplate: () => ({ id: "radcarve.layoutTemplateModule.image", props: {} }) }],
    extensions: { "@ohif/extension-default": "^3.0.0", "@ohif/extension-cornerstone": "^3.0.0" },
    hangingProtocol: "default",
    sopClassHandlers: [STACK],
    hotkeys: [],
  }),
};
