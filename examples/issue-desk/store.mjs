// The database. It lives in memory, unless DESK_DATABASE names a file.
import sqlite from 'node-sqlite3-wasm';

/** @typedef {{ title: string, state: string, attachment: string }} Issue */

const database = new sqlite.Database(process.env.DESK_DATABASE ?? ':memory:');
database.exec(
  "CREATE TABLE IF NOT EXISTS issues (title TEXT PRIMARY KEY, state TEXT DEFAULT 'Open', attachment TEXT DEFAULT '')",
);

export function reset() {
  database.exec(
    "DELETE FROM issues; INSERT INTO issues (title) VALUES ('Login is slow'), ('Typo on the front page')",
  );
}

export function list() {
  return /** @type {Issue[]} */ (database.all('SELECT * FROM issues ORDER BY title'));
}

/** @param {string} title */
export function close(title) {
  database.run("UPDATE issues SET state = 'Closed' WHERE title = ?", [title]);
}

/** @param {string} title @param {string} text */
export function attach(title, text) {
  database.run('UPDATE issues SET attachment = ? WHERE title = ?', [text, title]);
}
