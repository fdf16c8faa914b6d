name: The built files, with a backend that says no
site: { dir: ../dist, spa: true }
stubs:
  - { url: /api/*, status: 401, body: { error: Sign in first. } }
steps:
  - open: /basket
  - call: { tool: view_basket, error: Sign in first. }
