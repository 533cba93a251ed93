import getPort, { clearLockedPorts } from 'get-port';
import { BadInput } from '../../domain/common/errors.js';

/** The server has no authentication, and whoever reaches it can run commands through an episode. */
export const LOOPBACK = '127.0.0.1';

export interface Ports {
  port: number;
  uiPort: number;
  httpPort: number;
}

async function choosePort(wanted: number | undefined, usual: number): Promise<number> {
  const port = await getPort({ port: wanted ?? usual, host: LOOPBACK });
  if (wanted && port !== wanted) throw new BadInput(`Port ${wanted} is taken. Name another, or let Pawl choose.`);
  return port;
}

/** The embedded server's ports: those wanted, where 0 is any, else 7233 and 8233, else free ones. */
export async function choosePorts(wanted: Partial<Ports>): Promise<Ports> {
  clearLockedPorts();
  return {
    port: await choosePort(wanted.port, 7233),
    uiPort: await choosePort(wanted.uiPort, 8233),
    httpPort: await choosePort(wanted.httpPort, 0),
  };
}
