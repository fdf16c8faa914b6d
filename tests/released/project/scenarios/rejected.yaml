snapshot: false
ignore_errors: { $contains: advert }
steps:
  - open: /docs/noisy.html
  - registration: { error: InvalidStateError }
