name: Packets reach the basket on the server
modes: [nativo, sem]
setup:
  - open: /login
  - fill: { label: Password, value: "{{env.SHOP_PASSWORD}}" }
  - click: { role: button, name: Sign in }
  - expect: { role: heading, name: Seeds }
steps:
  - open: /
  - paths:
      tool:
        - tools: { exactly: [add_to_basket] }
        - call: { tool: add_to_basket, args: { seed: leek, packets: 2 }, result: { basket: { leek: 2 } } }
      screen:
        - select: { label: Plant, value: leek }
        - fill: { label: Packets, value: 2 }
        - click: { role: button, name: Add to basket }
  - expect: { role: status, text: Added 2 of leek. }
  - expect: { request: { method: POST, url: /api/basket, body: { seed: leek, packets: 2 }, status: 200 } }
  - click: { role: link, name: Basket }
  - expect: { role: listitem, text: 2 × leek }
  - tools: { exactly: [view_basket] }
