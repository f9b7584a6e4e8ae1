// Prints what Langfuse's JS SDK compiles from each prompt and its inputs on stdin.
import { json } from "node:stream/consumers";
import { ChatPromptClient, TextPromptClient } from "@langfuse/client";

const { samples, past } = await json(process.stdin);
const compile = ([prompt, inputs]) =>
  prompt.type === "chat"
    ? new ChatPromptClient(prompt).compile(inputs, { past })
    : new TextPromptClient(prompt).compile(inputs);
console.log(JSON.stringify(samples.map(compile)));
