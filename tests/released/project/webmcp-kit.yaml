$schema: ./unused.schema.json
site: site
timeout: 30s
rules: { annotations: off }
