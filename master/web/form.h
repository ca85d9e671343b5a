/* The fields of a posted form, URL-encoded or multipart. */
#pragma once

#include "master/web/request.h"

/* Each field as "name=value", in order; or NULL if the body is not a form. */
GPtrArray *form_parse(const web_request_t *request);
