modes: [nativo, sem]
ignore_errors: [An advert failed]
block_polyfill: true
clock: { start: "2026-11-03T09:00:00Z" }
viewport: { width: 800, height: 600 }
rules: { registration-rejected: off }
steps:
  - open: /docs/noisy.html
  - eval: "[typeof document.modelContext, new Date().getFullYear(), innerHeight]"
