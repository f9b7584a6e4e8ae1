- name: keeps the dates
  inputs:
    text: The release moved from 3 May to 10 May because the payment tests failed twice.
    sentences: 1
  prompt:
    contains: [at most 1]
  reply:
    contains: [10]
