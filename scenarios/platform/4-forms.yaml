name: Declarative forms
site: ../../kit/platform
rules: { form-not-registered: off }
# Browsers rename their errors, so a snapshot holds only that there was one.
redact: [{ pattern: '^\w+Error$', with: '[rejected]' }]
steps:
  - open: /
  - eval: addForm('toolname="search" tooldescription="Searches." toolautosubmit')
  - eval: addForm('toolname="undescribed"')
  - eval: { name: A form with toolname and tooldescription, js: "listed('search').then(found => found ? 'a tool' : 'no tool')" }
  - eval: { name: A form without tooldescription, js: "listed('undescribed').then(found => found ? 'a tool' : 'no tool')" }
  - eval: { name: A form's required parameters, js: "outcome(async () => parsed((await listed('search')).inputSchema).required)" }
  - eval: { name: A form without its required input, js: "outcome(() => execute('search'))" }
  - eval: { name: A form with toolautosubmit, js: "outcome(() => execute('search', { word: 'kale' }))" }
