import { initializeWebMCPPolyfill } from '@mcp-b/webmcp-polyfill';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { BrowserRouter, Link, Route, Routes } from 'react-router';
import { Basket } from './Basket.jsx';
import { Login } from './Login.jsx';
import { Shop } from './Shop.jsx';

initializeWebMCPPolyfill();

createRoot(/** @type {HTMLElement} */ (document.getElementById('root'))).render(
  <StrictMode>
    <BrowserRouter>
      <nav><Link to="/">Shop</Link> <Link to="/basket">Basket</Link> <Link to="/login">Account</Link></nav>
      <Routes>
        <Route path="/" element={<Shop />} />
        <Route path="/basket" element={<Basket />} />
        <Route path="/login" element={<Login />} />
      </Routes>
    </BrowserRouter>
  </StrictMode>,
);
