#include "worker/http/date.h"

#include <time.h>

#include "worker/http/headers.h"

enum { FIRST_YEAR = 1601, UNSET = -1 };

static bool is_delimiter(char c)
{
    return c == '\t' || c == ' ' || (g_ascii_ispunct(c) && c != ':');
}

/* Takes a number of so many digits off the token; UNSET if it starts otherwise. */
static int take_number(view_t *token, size_t least, size_t most)
{
    size_t count = 0;
    int number = 0;
    for (; count < token->length && count <= most && g_ascii_isdigit(token->data[count]); count++)
        number = 10 * number + (token->data[count] - '0');
    if (count < least || count > most)
        return UNSET;
    *token = (view_t){token->data + count, token->length - count};
    return number;
}

static bool read_time(view_t token, struct tm *date)
{
    int parts[3];
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        view_t digits = http_text_cut(&token, ':');
        parts[i] = take_number(&digits, 1, 2);
        if (parts[i] == UNSET || (i < 2 && digits.length > 0))
            return false;
    }
    date->tm_hour = parts[0];
    date->tm_min = parts[1];
    date->tm_sec = parts[2];
    return true;
}

static int find_month(view_t token)
{
    static const char *const months[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                         "jul", "aug", "sep", "oct", "nov", "dec"};
    for (int i = 0; token.length >= 3 && i < (int)G_N_ELEMENTS(months); i++)
        if (http_text_is((view_t){token.data, 3}, months[i]))
            return i;
    return UNSET;
}

static void read_token(view_t token, struct tm *date)
{
    if (date->tm_hour == UNSET && read_time(token, date))
        return;
    if (date->tm_mday == UNSET && (date->tm_mday = take_number(&token, 1, 2)) != UNSET)
        return;
    if (date->tm_mon == UNSET && (date->tm_mon = find_month(token)) != UNSET)
        return;
    if (date->tm_year == UNSET)
        date->tm_year = take_number(&token, 2, 4);
}

bool http_date_parse(view_t text, int64_t *seconds)
{
    struct tm date = {.tm_hour = UNSET, .tm_mday = UNSET, .tm_mon = UNSET, .tm_year = UNSET};
    for (size_t at = 0; at < text.length; at++) {
        size_t start = at;
        while (at < text.length && !is_delimiter(text.data[at]))
            at++;
        read_token((view_t){text.data + start, at - start}, &date);
    }
    int year = date.tm_year + (date.tm_year < 70 ? 2000 : date.tm_year < 100 ? 1900 : 0);
    if (date.tm_year == UNSET || year < FIRST_YEAR || date.tm_mon == UNSET ||
        date.tm_mday == UNSET ||
        !g_date_valid_dmy((GDateDay)date.tm_mday, date.tm_mon + 1, (GDateYear)year) ||
        date.tm_hour == UNSET || date.tm_hour > 23 || date.tm_min > 59 || date.tm_sec > 59)
        return false;
    date.tm_year = year - 1900;
    *seconds = timegm(&date);
    return true;
}
