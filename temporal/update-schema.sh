#!/bin/sh
# Creates Temporal's two databases in PostgreSQL, or brings them up to date. Safe to repeat.
# The argument is Temporal's folder of schemas; SQL_HOST, SQL_PORT, SQL_USER and SQL_PASSWORD name the server.
set -eu
schemas=${1:?Name the folder of schemas}/postgresql/v12

update() {
  export SQL_PLUGIN=postgres12 SQL_DATABASE="$1"
  temporal-sql-tool create-database
  temporal-sql-tool setup-schema --version 0.0
  temporal-sql-tool update-schema --schema-dir "$schemas/$2/versioned"
}

update temporal temporal
update temporal_visibility visibility
