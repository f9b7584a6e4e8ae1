"""One small file of each format, by its path."""

import json

PROMPTY = """\
---
name: 'Ticket: triage'
description: Sorts a ticket.
metadata:
  tags: [support]
model:
  id: gpt-4o
  connection: {kind: key, apiKey: sk-secret}
  options:
    temperature: 0.2
    maxOutputTokens: 50
    stopSequences: [END]
inputs:
  - {name: team, kind: string, default: Ops}
  - {name: ticket, kind: string, required: true, example: 1.10}
  - {name: history, kind: thread}
---
system:
You work in {{team}}.

{{history}}

user:
{{ticket}}
"""

DOTPROMPT = """\
---
model: googleai/gemini-2.5-flash
config:
  maxOutputTokens: 50
  topP: 0.9
  safetySettings: [{category: x}]
tools: [lookUp]
input:
  schema:
    dish: string, what to cook
    tone?: string
    guests: integer
  default:
    guests: 2
---
{{role "system"}}Cook for {{guests}}.{{tone}}
{{! a remark }}
{{history}}
{{role "user"}}How do I make {{dish}}?
"""

GITHUB_MODELS = """\
name: 'Capitals: short'
description: Names a capital.
model: openai/gpt-4o-mini
modelParameters:
  maxTokens: 20
  temperature: 0
messages:
  - role: system
    content: |
      Answer as {"city": "..."}.
  - role: user
    content: What is the capital of {{home-country}}?
testData:
  - home-country: Norway
    expected: Oslo
evaluators:
  - name: right
    string:
      contains: '{{expected}}'
  - name: alike
    uses: github/similarity
"""

KERNEL_YAML = """\
name: Toast
template_format: semantic-kernel
template: |
  <message role="system">Be {{$tone}} &amp; brief.</message>
  <message role="user">Toast {{ $who }}.</message>
input_variables:
  - name: tone
    default: warm
  - name: who
    description: The guest.
    is_required: true
execution_settings:
  default:
    model_id: gpt-4o
    max_tokens: 80
    function_choice_behavior:
      type: auto
  other:
    temperature: 1
"""

KERNEL_CONFIG = {
    "schema": 1,
    "description": "Writes a poem.",
    "execution_settings": {"default": {"max_tokens": 60, "stop_sequences": ["END"]}},
    "input_variables": [{"name": "style", "description": "The form.", "default": "haiku"}],
}

MESSAGES = [{"role": "system", "content": "Speak {{language}}.\n"}, {"role": "user", "content": "{{ question }}"}]

SKILL = """\
---
name: 'Ops: Night'
description: Use when: a pager rings
argument-hint: [port] [day]
model: opus
---
Check $ARGUMENTS on {{host}}.
"""

FILES = {
    "triage.prompty": PROMPTY,
    "cook.prompt": DOTPROMPT,
    "capital.prompt.yml": GITHUB_MODELS,
    "toast.yaml": KERNEL_YAML,
    "Poem/skprompt.txt": "Write a {{$style}} on {{$input}}.\n",
    "chat.json": json.dumps(MESSAGES, indent=2),
    "night/SKILL.md": SKILL,
}
COMPANIONS = {"Poem/config.json": json.dumps(KERNEL_CONFIG, indent=2)}


def version(name, number, prompt, labels=(), **fields):
    kind = "text" if isinstance(prompt, str) else "chat"
    row = {"name": name, "version": number, "type": kind, "prompt": prompt, "labels": list(labels)}
    return row | {"config": {}, "tags": [], "commitMessage": None} | fields


LANGFUSE = [
    version("team/tone", 1, "Be {{tone}}.\n", ["production"]),
    version("team/tone", 2, "Be very {{ tone }}.", ["latest"]),
    version("faq", 1, 'Reply to {{question}} as {"a": {"b": 1}}', ["production"], commitMessage="First", tags=["help"]),
    version(
        "faq",
        3,
        [
            {"role": "system", "content": "@@@langfusePrompt:name=team/tone|label=production@@@{#}\n"},
            {"type": "placeholder", "name": "history"},
            {"type": "chatmessage", "role": "user", "content": "@@@langfusePrompt:name=faq|version=1@@@"},
        ],
        ["staging", "latest", "2nd"],
        config={"model": "m", "audience": ["all"]},
        tags=["help"],
    ),
]
