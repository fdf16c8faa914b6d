site: site
clock: { start: "2026-11-03T09:00:00Z" }
stubs: [{ url: /api/*, method: POST, body: { ok: true } }]
