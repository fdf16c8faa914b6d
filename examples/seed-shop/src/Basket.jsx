import { useEffect, useState } from 'react';
import { useWebMCP } from 'usewebmcp';
import { api } from './api.js';

/** @returns {import('react').ReactNode} */
export function Basket() {
  const [lines, setLines] = useState(/** @type {string[]} */ ([]));

  useEffect(() => {
    api('basket').then(basket => Object.entries(basket).map(([seed, packets]) => `${packets} × ${seed}`), error => [error.message]).then(setLines);
  }, []);

  useWebMCP({ name: 'view_basket', description: 'Lists the packets in the basket.', annotations: { readOnlyHint: true }, execute: () => api('basket') });

  return (
    <>
      <h1>Basket</h1>
      <ul>{lines.map(line => <li key={line}>{line}</li>)}</ul>
    </>
  );
}
