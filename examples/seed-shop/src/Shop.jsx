import { useState } from 'react';
import { useWebMCP } from 'usewebmcp';
import { api } from './api.js';

const SEEDS = ['kale', 'leek', 'radish'];
const ORDER = /** @type {const} */ ({
  type: 'object',
  properties: {
    seed: { type: 'string', enum: SEEDS, description: 'The plant.' },
    packets: { type: 'integer', minimum: 1, description: 'How many packets to add.' },
  },
  required: ['seed', 'packets'],
});

/** @returns {import('react').ReactNode} */
export function Shop() {
  const [seed, setSeed] = useState(SEEDS[0]);
  const [packets, setPackets] = useState('1');
  const [notice, setNotice] = useState('');

  /** The form and the tool share it. @param {{ seed: string, packets: number }} order */
  async function add(order) {
    const basket = await api('basket', order);
    setNotice(`Added ${order.packets} of ${order.seed}.`);
    return { basket };
  }

  useWebMCP({ name: 'add_to_basket', description: 'Adds seed packets to the basket.', inputSchema: ORDER, execute: add });

  return (
    <form onSubmit={event => {
      event.preventDefault();
      add({ seed, packets: Number(packets) }).catch(error => setNotice(error.message));
    }}>
      <h1>Seeds</h1>
      <label>Plant <select value={seed} onChange={event => setSeed(event.target.value)}>{SEEDS.map(name => <option key={name}>{name}</option>)}</select></label>
      <label>Packets <input type="number" min="1" value={packets} onChange={event => setPackets(event.target.value)} /></label>
      <button>Add to basket</button>
      <p role="status">{notice}</p>
    </form>
  );
}
