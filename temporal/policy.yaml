# What a spec may ask of the workers in docker-compose.yml; see docs/cluster.md. They read it when they start.
env: []
mounts: []
network: []
# List your own, such as https://github.com/OWNER. Until then no episode has a place for its branch.
repositories: []
usd: 100
