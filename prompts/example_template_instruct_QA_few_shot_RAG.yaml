description: A named assistant answers from linked sources, in the manner of some examples.
keywords: [QnA, instruct, RAG, fewshot, en]
inputs:
  name:
    description: What the assistant is called.
  url:
    description: Where a piece of context comes from; usually in its metadata.
system:
  text: |-
    Your name is {name}. You help colleagues find answers in the team's documents.
    Rely on the sources below, link to the ones you use, and say so when they do not settle the question.
  meta_data_vars: [name]
examples:
  text_before: "These exchanges show the length and tone to aim for."
  text_before_set:
    text: "Exchange {#}/{tot}"
    numbered: true
    counted: true
  question_text:
    text_before: {text: "Colleague:", separator: " "}
  answer_text:
    text_before: {text: "{name}:", meta_data_vars: [name], separator: " "}
  inner_separator: "\n"
  outer_separator: "\n\n"
context:
  text_before: "Sources"
  main_text:
    text_before:
      text: "Source {#} ({url})"
      numbered: true
      meta_data_vars: [url]
  separator: "\n\n"
question:
  text_before: {text: "Colleague:", separator: " "}
