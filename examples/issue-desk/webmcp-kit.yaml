site: { command: node server.mjs, url: "http://127.0.0.1:0" }
before_each:
  - http: { method: POST, url: /test/reset }
setup:
  - include: steps/sign-in.yaml
