# The viewer as its makers build it, in the version that the tests open our results in.
FROM node:20-bookworm-slim AS viewer
WORKDIR /viewer
RUN npm pack @ohif/app@3.13.2 \
    && tar --extract --file ohif-app-3.13.2.tgz --strip-components 1 --exclude '*.map' package/dist

FROM nginxinc/nginx-unprivileged:1.28-alpine
COPY --from=viewer /viewer/dist /usr/share/nginx/html
COPY app-config.js /usr/share/nginx/html/
COPY nginx.conf /etc/nginx/conf.d/default.conf
