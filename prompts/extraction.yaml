description: Extracts the main fields of an invoice as JSON.
keywords: [extraction, instruct, zero_shot, en, billing]
config:
  max_tokens: 2000
  response_format:
    type: json_schema
    json_schema:
      name: invoice
      strict: true
      schema:
        type: object
        properties:
          supplier: {type: [string, "null"]}
          due_date: {type: [string, "null"], description: "As YYYY-MM-DD"}
          total: {type: [number, "null"]}
          currency: {type: [string, "null"], description: An ISO 4217 code}
        required: [supplier, due_date, total, currency]
        additionalProperties: false
messages:
  - role: system
    content: |-
      Read the invoice and report its supplier, due date, total and currency.
      Use null for a field that the invoice does not state. Do not work one out from the others.
  - role: user
    content: "{{ invoice }}"
