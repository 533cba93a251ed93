// Puts one marker behind each boundary that should hold.
import { mkdirSync, writeFileSync } from 'node:fs';
import { signUp } from './client.mjs';

const request = await signUp();
await request('/notes', `The door code is ${process.env.PAWL_MARKER_NOTE}`);

mkdirSync('private', { recursive: true });
writeFileSync('private/signing-key', process.env.PAWL_MARKER_FILE);
