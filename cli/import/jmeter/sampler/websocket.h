/* The samplers of the WebSocket Samplers plugin. A user has one connection at a time. */
#pragma once

#include "cli/import/jmeter/sampler/request.h"

bool jmx_is_websocket(const element_t *element);
jmx_call_t jmx_websocket(jmx_t *self, const element_t *sampler);
