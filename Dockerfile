# Debian, as DuckDB is native code and its glibc build is the one that the tests run.
FROM node:24-slim AS build
WORKDIR /app
# Dependencies first, so that a change of source reuses their layer.
COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build
# Optional packages stay, as DuckDB's binary is one. So would the compiler, as the optional peer of a dependency.
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund && rm -rf node_modules/typescript node_modules/@typescript node_modules/.bin/tsc
RUN mkdir bin home && ln -s ../dist/cli/main.js bin/ordertally

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/dist dist
COPY --from=build /app/bin bin
# Where `rollup` keeps its file. Nothing else is written, and a volume mounted here takes this owner.
COPY --from=build --chown=1000:1000 /app/home home
# `web` listens on PORT and the others on HEALTH_PORT, so one health check fits every process.
ENV NODE_ENV=production HOST=0.0.0.0 PORT=3000 HEALTH_PORT=3000 ORDERTALLY_HOME=/app/home PATH=/app/bin:$PATH
# The image's `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=8s --start-period=20s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:' + process.env.PORT + '/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["ordertally"]
CMD ["work", "web"]
