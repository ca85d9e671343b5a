/* The bodies that the routes send, and the headers that go with every one of them. */
#pragma once

#include <jansson.h>
#include <microhttpd.h>

/* Each takes over its text or value. A JSON string is a document that is written out already. */
struct MHD_Response *response_text(const char *content_type, char *text);
struct MHD_Response *response_json(json_t *value);
struct MHD_Response *response_page(char *html);

/* The body that response_json would send. The caller frees it. */
char *response_json_text(const json_t *value);

/* {"error": message} */
struct MHD_Response *response_error(const char *message);

/* Makes a browser save the response, which it returns. */
struct MHD_Response *response_as_file(struct MHD_Response *self, const char *file_name);

/* Takes over the response. */
enum MHD_Result response_send(struct MHD_Connection *connection, unsigned status,
                              struct MHD_Response *response);
