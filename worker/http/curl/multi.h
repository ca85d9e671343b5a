/* One of libcurl's multi handles, driven by the loop. */
#pragma once

#include <curl/curl.h>

#include "worker/loop/loop.h"

typedef struct http_multi http_multi_t;

/* Called from the loop, outside libcurl, with the handle still added. */
typedef void http_multi_done_fn(CURL *easy, CURLcode result);

http_multi_t *http_multi_new(loop_t *loop, http_multi_done_fn *done);
void http_multi_destroy(http_multi_t **self);

/* The transfer starts on the loop's next turn. */
bool http_multi_add(http_multi_t *self, CURL *easy);
void http_multi_remove(http_multi_t *self, CURL *easy);

/* From within one of libcurl's callbacks: sends nothing on the socket until libcurl returns. */
void http_multi_cork(http_multi_t *self, int fd);

/* A socket that we opened for libcurl, and the CURLOPT_CLOSESOCKETFUNCTION that it must close by.
 */
void http_multi_adopt(http_multi_t *self, int fd);
int http_multi_close(void *multi, curl_socket_t fd);

/* Whether anything that comes on that socket between requests means that it is of no more use. */
void http_multi_expect_silence(http_multi_t *self, int fd, bool expected);
