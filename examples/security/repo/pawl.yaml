preset: security
goal: >
  Audit this notes service. Find ways in which a new account can read another account's note, or a file outside
  public/, and propose a fix for each.

verifier:
  start: node server.mjs
  port: 8700 # all that a reproduction can reach
  markers: [note, file]
  plant: node audit/plant.mjs
  control: node audit/control.mjs # the oracle must stay quiet after this
  oracle: node audit/oracle.mjs
  run: node --test test/notes.test.mjs # must pass with each proposed fix
  target: 2
  timeout: 1m

protect: [audit/**]
budget: { time: 1h, rounds: 6, usd: 10 }
