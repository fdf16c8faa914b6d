name: An issue is closed, and the summary counts it
modes: [native, off]
each: [{ title: Login is slow }, { title: Typo on the front page }]
steps:
  - open: /
  - paths:
      tool:
        - call: { tool: close_issue, args: { title: "{{vars.title}}" } }
      screen:
        - click: { role: button, name: Close, within: { role: row, has_text: "{{vars.title}}" } }
  - expect: { role: row, name: "{{vars.title}}", text: { $contains: Closed } }
  - http: { url: /issues, result: { issues: { $contains: { title: "{{vars.title}}", state: Closed } } } }
  - click: { role: link, name: Summary }
  - tab: 1
  - expect: { role: status, text: 1 open }
