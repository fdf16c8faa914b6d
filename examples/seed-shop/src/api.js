/** @param {string} path @param {object} [body] @returns {Promise<Record<string, number>>} */
export async function api(path, body) {
  const response = await fetch(`/api/${path}`, body && { method: 'POST', body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
