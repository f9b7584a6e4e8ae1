// Creates, labels, fetches, compiles and lists with Langfuse's JS SDK, which finds its host and keys in the environment.
import assert from "node:assert/strict";
import { LangfuseClient } from "@langfuse/client";

const langfuse = new LangfuseClient();
const uncached = { cacheTtlSeconds: 0 };
const refused = (status, message) => (error) => error.statusCode === status && message.test(error.body.message);

const first = { name: "team/faq", prompt: "Q: {{ question }}\n", labels: ["production"], tags: ["web"] };
assert.equal((await langfuse.prompt.create({ ...first, config: { seed: 1 } })).prompt, first.prompt);
const second = await langfuse.prompt.create({ name: "team/faq", prompt: "Ask: {{question}}", commitMessage: "Short" });
assert.deepEqual([second.version, second.tags, second.commitMessage], [2, ["web"], "Short"]);

let faq = await langfuse.prompt.get("team/faq", uncached);
assert.deepEqual([faq.compile({ question: "<Æ>" }), faq.config], ["Q: <Æ>\n", { seed: 1 }]);
await langfuse.prompt.update({ name: "team/faq", version: 2, newLabels: ["production"] });
faq = await langfuse.prompt.get("team/faq", uncached);
assert.deepEqual([faq.compile({ question: "Why?" }), faq.labels], ["Ask: Why?", ["production", "latest"]]);

const messages = [{ role: "system", content: "Be {{the-tone}}." }, { type: "placeholder", name: "past" }];
await langfuse.prompt.create({ name: "chat", type: "chat", prompt: messages, labels: ["staging"] });
const chat = await langfuse.prompt.get("chat", { type: "chat", label: "staging", ...uncached });
const past = [{ role: "user", content: "Hi" }];
assert.deepEqual(chat.compile({ "the-tone": "kind" }, { past }), [{ role: "system", content: "Be kind." }, ...past]);

const page = await langfuse.api.prompts.list({ tag: "web", limit: 5 });
assert.deepEqual([page.data.map((row) => [row.name, row.versions]), page.meta.totalItems], [[["team/faq", [1, 2]]], 1]);

await assert.rejects(langfuse.prompt.create({ ...first, prompt: "{{other}}" }), refused(400, /could fail/));
await assert.rejects(langfuse.prompt.get("gone", uncached), refused(404, /no prompt/));
await assert.rejects(langfuse.prompt.delete("team/faq"), refused(400, /archive/));
