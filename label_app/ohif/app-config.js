// OHIF's configuration. Every address in it is this server's.
window.config = {
  routerBasename: "/ohif/",
  extensions: ["/panel/extension.js"],
  modes: ["/panel/mode.js"],
  showStudyList: false,
  showLoadingIndicator: true,
  showPatientInfo: "disabled",
  maxNumberOfWebWorkers: 1,
  investigationalUseDialog: { option: "never" },
  defaultDataSourceName: "radcarve",
  dataSources: [
    {
      namespace: "@ohif/extension-default.dataSourcesModule.dicomweb",
      sourceName: "radcarve",
      configuration: {
        name: "radcarve",
        qidoRoot: "/dicom-web",
        wadoRoot: "/dicom-web",
        imageRendering: "wadors",
        thumbnailRendering: "wadors",
        enableStudyLazyLoad: true,
        omitQuotationForMultipartRequest: true,
      },
    },
  ],
};
