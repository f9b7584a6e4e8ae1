- name: looks the order up
  inputs:
    company: Example Ltd
    question: When will order B-2077 arrive?
  reply:
    contains: [get_order, B-2077]
- name: asks for the number
  inputs:
    company: Example Ltd
    question: Where is my parcel?
  reply:
    contains: [number]
    lacks: [get_order]
