description: Build dbt models or SQL whose tables match held-out ones.
lastStage: { kind: tables }
