// Medplum's FHIR R4 router and in-memory store, behind HTTP on loopback. It validates what it is sent.
// Each line on standard input, "start" or "stop", is echoed once it is done. What is stored outlives a stop.
const http = require("node:http");
const readline = require("node:readline");
const core = require("@medplum/core");
const { readJson } = require("@medplum/definitions");
const { FhirRouter, MemoryRepository, makeSimpleRequest } = require("@medplum/fhir-router");

core.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-types.json"));
core.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-resources.json"));
core.indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));
const router = new FhirRouter();
const store = new MemoryRepository();

async function answer(request) {
  const sent = Buffer.concat(await request.toArray()).toString();
  const body = sent ? JSON.parse(sent) : undefined;
  if (body) core.validateResource(body);
  return router.handleRequest(makeSimpleRequest(request.method, request.url.replace(/^\/fhir\/?/, "/"), body), store);
}

const server = http.createServer(async (request, response) => {
  const [outcome, resource] = await answer(request).catch((error) => [core.normalizeOperationOutcome(error)]);
  response.writeHead(core.getStatus(outcome), { "Content-Type": "application/fhir+json; charset=utf-8" });
  response.end(JSON.stringify(resource ?? outcome));
});

readline
  .createInterface({ input: process.stdin })
  .on("line", (order) => {
    const done = () => console.log(order);
    if (order === "start") server.listen(Number(process.argv[2]), "127.0.0.1", done);
    else server.close(done).closeAllConnections();
  })
  .on("close", () => process.exit());
