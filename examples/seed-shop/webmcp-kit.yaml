site: { command: npm run dev, url: "http://127.0.0.1:0" }
timeout: 30s
