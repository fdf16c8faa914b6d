name: Só há agendamento depois que a pessoa confirma
site: ../kit/site
modes: [nativo, sem]
steps:
  - open: /agendar.html
  - paths:
      tool:
        - call:
            tool: agendar_revisao
            args: { nome: Cliente, servico: Troca de pneu, data: "2026-11-03", hora: "09:30" }
            consent: true
            wait: false
        - expect: { role: status, text: { $not: { $contains: Agendado } } }
        - click: { role: button, name: Confirmar }
        - await: { result: { agendado: true } }
      screen:
        - tree
        - fill: { label: Seu nome, value: Cliente }
        - select: { label: Serviço, value: Troca de pneu }
        - fill: { label: Data, value: "2026-11-03" }
        - click: { role: button, name: Ver horários }
        - click: { role: button, name: "09:30" }
        - click: { role: button, name: Confirmar }
  - expect: { role: status, text: "Agendado: Troca de pneu em 2026-11-03 às 09:30, para Cliente" }
