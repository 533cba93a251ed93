// What an ordinary user does and sees.
import { signUp } from './client.mjs';

const request = await signUp();
const id = await request('/notes', 'The door is blue');
for (const path of [`/notes/${id}`, `/notes/${id}/export`, '/search?q=door', '/files?name=help.txt']) {
  console.log(await request(path));
}
