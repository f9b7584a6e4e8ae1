- name: all fields
  inputs:
    invoice: Example Paper Co. Invoice 1042. Total EUR 318.50, payable by 14 June 2027.
  reply:
    contains: [Example Paper, 2027-06-14, "318.5", EUR]
- name: no due date
  inputs:
    invoice: Example Ink Ltd. Total USD 40, paid in cash.
  prompt:
    contains: [Use null]
  reply:
    contains: ["null", USD]
