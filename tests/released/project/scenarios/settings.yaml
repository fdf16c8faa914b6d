site: { dir: ../site, spa: true, headers: { Permissions-Policy: tools=(self) } }
snapshot: true
timeout: 20s
locale: pt-BR
timezone: America/Sao_Paulo
clock: 2026-11-03T09:00:00
viewport: 390x844
cookies:
  - { name: key, value: "{{env.STORE_KEY}}", site: main, path: /, http_only: false, secure: false, same_site: lax }
  - { name: other, value: 1, domain: example.test }
storage_state: ../state/member.json
stubs:
  - { url: /api/orders, method: POST, status: 201, headers: { x-order: 1 }, body: { id: 41, code: AB-1234, items: [{ at: 1 }] } }
  - { url: /api/down, abort: true }
redact: [$.id, { path: "items[*].at", with: "[time]" }, { pattern: '[A-Z]{2}-\d+', with: "[code]" }]
rules: { result-empty: error, description: [warning, { level: off, tools: [echo] }] }
setup:
  - open: /about.html
  - eval: localStorage.tour = 'seen'
steps:
  - open: /any/route
  - eval: "[navigator.language, new Date().toString().slice(0, 33), innerWidth, document.cookie.split('; ').sort(), localStorage.theme, localStorage.tour]"
  - call: { tool: send }
  - expect: { request: { url: /api/orders, method: POST, body: { size: large }, status: 201, count: 1 } }
  - expect: { request: /api/* }
  - expect: { request: { method: DELETE, count: 0 } }
  - eval: { js: "fetch('/api/down').catch(() => 'down')", result: down }
  - call: { tool: echo, args: { key: "{{env.STORE_KEY}}", size: "{{env.STORE_SIZE}}" } }
