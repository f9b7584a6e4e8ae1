description: Describes an image for someone who cannot see it.
keywords: [instruct, zero_shot, en, images]
config:
  max_tokens: 1000
inputs:
  image:
    description: An address, or a data URL.
  page:
    description: What the page around the image is about.
messages:
  - role: system
    content: |-
      Write alternative text for an image on a web page: one sentence that says what matters about it there.
      Do not start with "An image of".
  - role: user
    content:
      - {type: text, text: "The page is about: {{ page }}"}
      - {type: image_url, image_url: {url: "{{ image }}"}}
