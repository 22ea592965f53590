// The OHIF mode: one viewport, and our panel. It has no measuring tools, since nothing would save what they draw.

const TOOLS = "default";
const PANEL = "radcarve.panelModule.units";

/** @param {any} ohif */
function onModeEnter({ servicesManager, extensionManager }) {
  const { toolNames, Enums } = extensionManager.getModuleEntry(
    "@ohif/extension-cornerstone.utilityModule.tools",
  ).exports;
  // Going from study to study, OHIF clears its panels after it has laid the new ones out.
  const { panelService } = servicesManager.services;
  if (!panelService.getPanels("right").length) panelService.addPanels("right", [PANEL]);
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

const STACK = "@ohif/extension-default.sopClassHandlerModule.stack";
const layout = {
  id: "@ohif/extension-default.layoutTemplateModule.viewerLayout",
  props: {
    leftPanels: [],
    rightPanels: [PANEL],
    viewports: [{ namespace: "@ohif/extension-cornerstone.viewportModule.cornerstone", displaySetsToDisplay: [STACK] }],
  },
};

export default {
  id: "radcarve-label",
  modeFactory: () => ({
    id: "radcarve-label",
    routeName: "label",
    displayName: "RadCarve",
    onModeEnter,
    onModeExit,
    isValidMode: () => ({ valid: true }),
    routes: [{ path: "label", layoutTemplate: () => layout }],
    extensions: { "@ohif/extension-default": "^3.0.0", "@ohif/extension-cornerstone": "^3.0.0" },
    hangingProtocol: "default",
    sopClassHandlers: [STACK],
    hotkeys: [],
  }),
};
