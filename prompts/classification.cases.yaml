- name: a charge
  inputs:
    labels: &labels
      billing: charges, invoices and refunds
      bug: something does not work
    text: I was charged twice in May.
  prompt:
    contains: ["- billing: charges"]
  reply:
    equals: billing
- name: nothing fits
  inputs:
    labels: *labels
    text: Are you hiring?
  reply:
    equals: other
