# The server starts on a free port.
site: { command: node server.cjs, url: "http://127.0.0.1:0" }
timeout: 30s
before_each:
  - http: { method: POST, url: /test/reset }
personas:
  keeper:
    setup:
      - open: /login
      - fill: { label: Role, value: keeper }
      - fill: { label: Password, value: "{{env.LIBRARY_PASSWORD}}" }
      - click: { role: button, name: Sign in }
  member:
    setup:
      - open: /login
      - fill: { label: Role, value: member }
      - fill: { label: Password, value: "{{env.LIBRARY_PASSWORD}}" }
      - click: { role: button, name: Sign in }
