description: Chooses one label for a text.
keywords: [classification, instruct, zero_shot, en]
config:
  max_tokens: 1000  # A reasoning model spends tokens before it answers.
inputs:
  labels:
    type: object
    description: Each label, with what it means.
messages:
  - role: system
    content: |-
      Choose the one label that fits the user's text best, and reply with that label alone.
      {% for label, meaning in labels.items() %}
      - {{ label }}: {{ meaning }}
      {%- endfor %}
      - other: none of these fits
  - role: user
    content: "{{ text }}"
