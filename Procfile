web: node dist/cli/main.js work web
purchase: node dist/cli/main.js work purchase
delist: node dist/cli/main.js work delist
vote: node dist/cli/main.js work vote
session: node dist/cli/main.js work session
session-cleanup: node dist/cli/main.js work session-cleanup
cache-row: node dist/cli/main.js work cache-row
scheduler: node dist/cli/main.js work scheduler
