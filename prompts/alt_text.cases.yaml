- name: a red square
  inputs:
    page: Paint colours
    image: data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQMAAACQp+OdAAAAA1BMVEXQEBB9hgrfAAAAD0lEQVR42mNgGAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC
  reply:
    contains: [red]
    lacks: [An image of]
