const page = require('node:fs').readFileSync(`${__dirname}/site/about.html`);
require('node:http').createServer((_, reply) => reply.setHeader('content-type', 'text/html').end(page)).listen(process.env.PORT, '127.0.0.1');
