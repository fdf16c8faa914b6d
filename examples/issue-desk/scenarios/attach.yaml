name: A log is attached to an issue
modes: [native, off]
steps:
  - open: /
  - paths:
      tool:
        - call: { tool: attach_log, args: { title: Login is slow, log: Timed out after 30 s } }
        - call: { tool: list_issues, result: { issues: { $length: 2 } } }
      screen:
        - upload: { label: Log file, files: ../files/crash.log, within: { role: row, has_text: Login is slow } }
        - click: { role: button, name: Attach, within: { role: row, has_text: Login is slow } }
  - expect: { role: cell, name: Timed out after 30 s }
  - http: { url: /issues, result: { issues: { $contains: { title: Login is slow, attachment: Timed out after 30 s } } } }
