import { defineConfig } from 'vite';
import { backend } from './backend.js';

// webmcp-kit picks a free port and passes it as PORT.
const address = { host: '127.0.0.1', port: Number(process.env.PORT ?? 5173), strictPort: true };

export default defineConfig({
  server: address,
  preview: address,
  plugins: [{
    name: 'backend',
    configureServer: server => void server.middlewares.use('/api', backend),
    configurePreviewServer: server => void server.middlewares.use('/api', backend),
  }],
});
