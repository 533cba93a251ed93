import { createNotesServer } from './notes.mjs';

createNotesServer().listen(8700, '127.0.0.1');
