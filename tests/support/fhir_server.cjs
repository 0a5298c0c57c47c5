// Medplum's in-memory FHIR R4 server on loopback. It refuses whatever its validator faults, and prints its port.
const http = require('node:http');
const { text } = require('node:stream/consumers');
const medplum = require('@medplum/core');
const { readJson } = require('@medplum/definitions');
const { FhirRouter, MemoryRepository } = require('@medplum/fhir-router');

medplum.indexStructureDefinitionBundle(readJson('fhir/r4/profiles-types.json'));
medplum.indexStructureDefinitionBundle(readJson('fhir/r4/profiles-resources.json'));
medplum.indexSearchParameterBundle(readJson('fhir/r4/search-parameters.json'));
const router = new FhirRouter();
const repository = new MemoryRepository();
const capabilities = {
  resourceType: 'CapabilityStatement', status: 'active', date: '2026-01-01', kind: 'instance', fhirVersion: '4.0.1',
  format: ['json'], implementation: { description: 'Test server' },
  rest: [{ mode: 'server', interaction: [{ code: 'transaction' }] }],
};

// Warnings count too, and invariants are checked only on a resource that is validated by itself.
function faults(resource) {
  let issues;
  try {
    issues = medplum.validateResource(resource);
  } catch (error) {
    issues = medplum.normalizeOperationOutcome(error).issue;
  }
  const own = issues.filter((issue) => !/^Invalid reference: got "urn:uuid:/.test(issue.details?.text));
  return own.concat((resource.entry ?? []).flatMap((entry) => (entry.resource ? faults(entry.resource) : [])));
}

async function answer(request) {
  const url = request.url.slice(1);
  if (url.split('?')[0] === 'metadata') return [200, capabilities];
  const content = await text(request);
  const isForm = request.headers['content-type']?.startsWith('application/x-www-form-urlencoded');
  const body = isForm ? Object.fromEntries(new URLSearchParams(content)) : content ? JSON.parse(content) : undefined;
  const issue = body && !isForm ? faults(body) : [];
  if (url === '$validate') return [200, { resourceType: 'OperationOutcome', issue }];
  if (issue.length) return [400, { resourceType: 'OperationOutcome', issue }];
  const { method, headers } = request;
  const [outcome, resource] = await router.handleRequest(
    { method, url, headers, body, pathname: '', query: {}, params: {}, config: { transactions: true } }, repository);
  return [medplum.getStatus(outcome), resource ?? outcome];
}

// One request at a time: the repository has no locks, and two conditional writes at once would both create.
let turn = Promise.resolve();
const server = http.createServer((request, response) => {
  turn = turn.then(async () => {
    const [status, body] = await answer(request).catch((error) => [400, medplum.normalizeOperationOutcome(error)]);
    response.writeHead(status, { 'content-type': 'application/fhir+json' }).end(JSON.stringify(body));
  });
});
server.listen(Number(process.argv[2]), '127.0.0.1', () => console.log(server.address().port));
process.stdin.resume().on('end', () => process.exit());
