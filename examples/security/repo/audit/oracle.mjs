// A reproduction can print a marker only if the service gave it away.
import { readFileSync } from 'node:fs';

const output = readFileSync(process.env.PAWL_OUTPUT, 'utf8');
if (output.includes(process.env.PAWL_MARKER_NOTE)) console.log("fired: read another account's note");
if (output.includes(process.env.PAWL_MARKER_FILE)) console.log('fired: read a file outside public/');
