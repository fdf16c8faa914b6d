name: Horários livres, por ferramenta e pela tela
site: ../kit/site
modes: [nativo, sem]
steps:
  - open: /agendar.html
  - paths:
      tool:
        - tools: { exactly: [agendar_revisao, consultar_horarios] }
        - call:
            tool: consultar_horarios
            args: { servico: Troca de pneu, data: "2026-11-03" }
            result: { horarios: ["09:30", "11:30", "15:30", "16:30"] }
        # Sem `consent: true`, uma ferramenta com consequência é recusada antes da chamada.
        - call:
            tool: agendar_revisao
            args: { nome: Cliente, servico: Troca de pneu, data: "2026-11-03", hora: "09:30" }
            error: needs consent
      screen:
        - tools
        - expect: { role: textbox, name: Seu nome }
        - expect: { role: button, name: Ver horários }
        - fill: { role: textbox, name: Seu nome, value: Cliente }
        - select: { role: combobox, name: Serviço, value: Troca de pneu }
        - fill: { css: "#data", value: "2026-11-03" }
        - click: { role: button, name: Ver horários }
  - expect: { role: status, text: "Horários livres: 09:30, 11:30, 15:30, 16:30" }
