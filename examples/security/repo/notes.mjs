import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

const PUBLIC = join(import.meta.dirname, 'public');

export function createNotesServer() {
  const accounts = new Set();
  const notes = [];

  async function answer(request) {
    const { pathname, searchParams } = new URL(request.url, 'http://localhost');
    const route = `${request.method} ${pathname.replace(/\d+/, 'ID')}`;
    if (route === 'POST /accounts') {
      const token = randomUUID();
      accounts.add(token);
      return token;
    }

    const account = request.headers.authorization?.replace('Bearer ', '');
    if (!accounts.has(account)) return undefined;
    const own = notes.filter(({ owner }) => owner === account);
    const hasId = ({ id }) => id === pathname.split('/')[2];

    switch (route) {
      case 'POST /notes': {
        const body = await text(request);
        const id = String(notes.length + 1);
        notes.push({ id, owner: account, body });
        return id;
      }
      case 'GET /notes/ID':
        return own.find(hasId)?.body;
      case 'GET /notes/ID/export': {
        const note = notes.find(hasId);
        return note && `# Note ${note.id}\n\n${note.body}\n`;
      }
      case 'GET /search':
        return JSON.stringify(own.map(({ body }) => body).filter((body) => body.includes(searchParams.get('q'))));
      case 'GET /files': {
        const path = join(PUBLIC, searchParams.get('name'));
        return readFile(path);
      }
    }
  }

  return createServer(async (request, response) => {
    const body = await answer(request).catch(() => undefined);
    response.writeHead(body === undefined ? 404 : 200, { 'content-type': 'text/plain' }).end(body ?? 'Not found');
  });
}
