// Publishes, releases, searches and renders through the types that openapi-typescript writes to schema.d.ts.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

type Job = { url: string; token: string; renders: components["schemas"]["RenderRequest"][] };

const { url, token, renders } = (await json(process.stdin)) as Job;
const client = createClient<paths>({ baseUrl: url, headers: { Authorization: `Bearer ${token}` } });

const templates = { "web/hello": { template: "Hello, {{ name }}!" } };
const published = await client.POST("/api/v1/publish", { body: { templates } });
assert.deepEqual(published.data?.published, ["web/hello@1"]);
await client.POST("/api/v1/set-label", { body: { label: "production", refs: ["web/hello@1"] } });

const ref = "web/hello@production";
const prompt = await client.GET("/api/v1/prompts/{ref}", { params: { path: { ref } } });
const found = await client.GET("/api/v1/prompts", { params: { query: { label: "production" } } });
assert.deepEqual(found.data?.items.map((record) => record.digest), [prompt.data?.digest]);

const hello = await client.POST("/api/v1/render", { body: { ref, inputs: { name: "Ann" } } });
assert.equal(hello.data?.output, "Hello, Ann!");
assert.equal((await client.POST("/api/v1/render", { body: { ref } })).error?.code, "missing_input");
// @ts-expect-error The types know the formats.
assert.equal((await client.POST("/api/v1/render", { body: { ref, format: "xml" } })).error?.status, 400);

const outputs = [];
for (const body of renders) {
  const { data, error } = await client.POST("/api/v1/render", { body });
  assert.ok(data, error?.detail);
  outputs.push(data.output);
}
console.log(JSON.stringify(outputs));
