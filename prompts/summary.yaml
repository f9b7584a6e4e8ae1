description: Summarises a text for an audience.
keywords: [summarization, instruct, zero_shot, en]
inputs:
  audience:
    default: a busy colleague
  sentences:
    type: integer
    default: 3
template: |-
  Summarise the text for {{ audience }} in at most {{ sentences }} sentences.
  Lead with what matters most. Keep names, figures and dates exact, and add nothing of your own.

  <text>
  {{ text }}
  </text>
