name: Every way to act and look
modes: [nativo, sem, visitante]
steps:
  - open: /
  - fill: { label: Name, value: Zoë }
  - fill: { role: textbox, name: Day, value: 2026-11-03 }
  - select: { role: combobox, name: Size, value: Large }
  - check: { label: Gift }
  - expect: { label: Gift, checked: true }
  - check: { css: "#gift", value: false }
  - click: { role: button, name: More }
  - fill: { label: Seed, value: 10.50 }
  - press: Enter
  - press: { label: Seed, value: Control+a }
  - expect: { role: status, text: Found 10.50 }
  - expect: { css: "#who", value: Zoë, attribute: { data-kind: person }, style: { color: "rgb(255, 0, 0)" }, visible: true }
  - expect: { role: button, name: Pay, enabled: false }
  - expect: { css: "#hidden", visible: false }
  - expect: { role: listitem, count: 0 }
  - expect: { name: Seed store }
  - tree
  - eval: document.title
  - eval: { name: A sum, js: "(a, b) => a + b", args: [1, 2], result: 3, save: sum }
  - open: /about.html
  - back
  - reload
  - open: { url: /missing.html, status: 404 }
  - open: /about.html
