/* Phrases that several findings share. The caller frees each string. */
#pragma once

#include "master/diagnosis/subject.h"
#include "master/summary/format.h"

/* "8.2 ms", "300 ms", "4.8 s" */
units_text_t words_ms(double milliseconds);

/* Rounded to what an estimate can claim: "0.4", "20", "1,250". */
units_text_t words_about(double number);

/* "0.4%", "17%" */
units_text_t words_share(double ratio);

/* "1 user", "12 users" */
units_text_t words_count(double count, const char *noun);

/* "30/s" or "12 users" */
units_text_t words_load(const subject_t *subject, double load);

/* "GET /search", "the first message of HTTP /chat" */
char *words_name(const trend_t *trend);

/* "GET /search slowed from 8 ms to 300 ms at 15s" */
char *words_change(const evidence_t *evidence, const change_t *change);
