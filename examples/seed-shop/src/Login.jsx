import { useState } from 'react';
import { useNavigate } from 'react-router';
import { api } from './api.js';

/** @returns {import('react').ReactNode} */
export function Login() {
  const [password, setPassword] = useState('');
  const [problem, setProblem] = useState('');
  const navigate = useNavigate();

  return (
    <form onSubmit={event => {
      event.preventDefault();
      api('login', { password }).then(() => navigate('/'), error => setProblem(error.message));
    }}>
      <label>Password <input type="password" value={password} onChange={event => setPassword(event.target.value)} /></label>
      <button>Sign in</button>
      <p role="alert">{problem}</p>
    </form>
  );
}
