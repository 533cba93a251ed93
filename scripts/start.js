/** `npm start` is `pawl demo`, and `npm start -- ARGS` is `pawl ARGS`, in the folder where it was typed. */
import { main } from '../dist/cli/main.js';

process.chdir(process.env.INIT_CWD ?? '.');
await main(process.argv.length > 2 ? process.argv.slice(2) : ['demo']);
