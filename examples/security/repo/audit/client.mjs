/** Makes an account, and returns a function that sends requests as it: a GET, or a POST if there is a body. */
export async function signUp(port = process.env.PAWL_PORT ?? 8700) {
  const send = async (path, options) => (await fetch(`http://127.0.0.1:${port}${path}`, options)).text();
  const headers = { authorization: `Bearer ${await send('/accounts', { method: 'POST' })}` };
  return (path, body) => send(path, { method: body === undefined ? 'GET' : 'POST', headers, body });
}
