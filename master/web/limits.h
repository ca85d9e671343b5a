/* What the dashboard's port accepts. docs/dashboard.md lists these figures. */
#pragma once

enum {
    WEB_MAX_BODY_BYTES = 64 * 1024,
    WEB_MAX_HEADER_BYTES = 32 * 1024,
    WEB_MAX_CONNECTIONS = 256,
    WEB_MAX_UNAUTHENTICATED = 64, /* connections that have not yet shown the token */
    WEB_IDLE_SECONDS = 30,
};
