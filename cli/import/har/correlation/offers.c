#include "cli/import/har/correlation/offers.h"

#include "cli/import/har/correlation/words.h"

/* As from_text reads them. */
#define VALUE_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+/.%~"

enum { MAX_JSON_DEPTH = 20, MAX_SEPARATOR = 16 };

static bool is_url(const char *text)
{
    return (*text == '/' || g_str_has_prefix(text, "http://") ||
            g_str_has_prefix(text, "https://") || g_str_has_prefix(text, "ws://") ||
            g_str_has_prefix(text, "wss://")) &&
           !strchr(text, ' ') && !words_look_generated(text);
}

offer_t offer_of_part(const url_part_t *part)
{
    bool is_segment = part->from_end < 0;
    return (offer_t){.name = part->name,
                     .value = is_segment && words_look_fixed(part->value) ? "" : part->value,
                     .is_id = is_segment};
}

const char *offers_read_part(const offers_t *self, const url_part_t *part, const char *lua)
{
    const char *name = writer_string(self->writer, part->name);
    if (part->from_end == 0)
        return writer_format(self->writer, "from_query(u, %s, %s)", lua, name);
    return writer_format(self->writer, "from_path(u, %s, %s)", lua,
                         part->follows_name ? name : writer_number(self->writer, part->from_end));
}

void offers_from_url(const offers_t *self, const char *url, const char *lua, bool is_one_of_many)
{
    g_autoptr(GArray) parts = url_parts(url);
    for (guint i = 0; i < parts->len; i++) {
        const url_part_t *part = &g_array_index(parts, url_part_t, i);
        offer_t offer = offer_of_part(part);
        offer.is_one_of_many = is_one_of_many;
        offer.owners[0] = self->owner;
        if (supplies_want(self->supplies, &offer))
            supplies_add(self->supplies, &offer, self->source, offers_read_part(self, part, lua));
    }
}

static bool is_about_transport(const char *name)
{
    static const char *const names[] = {"age",          "cache-control", "content-length",
                                        "content-type", "date",          "expires",
                                        "server",       "set-cookie",    NULL};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return *name == ':' || g_strv_contains(names, lower);
}

void offers_from_header(const offers_t *self, const char *reply, const char *name,
                        const char *value)
{
    lua_writer_t *writer = self->writer;
    if (is_about_transport(name))
        return;
    bool is_location = is_url(value) || g_ascii_strcasecmp(name, "location") == 0;
    bool is_bearer = g_str_has_prefix(value, "Bearer ");
    offer_t offer = {.name = name, .value = value + (is_bearer ? strlen("Bearer ") : 0)};
    if (!is_location && !supplies_want(self->supplies, &offer))
        return;
    const char *lua =
        writer_format(writer, "from_header(u, %s, %s)", reply, writer_string(writer, name));
    if (is_location)
        offers_from_url(self, value, lua, false);
    else
        supplies_add(self->supplies, &offer, self->source,
                     is_bearer ? writer_format(writer, "%s:match(\"%%S*$\")", lua) : lua);
}

typedef struct {
    const offers_t *offers;
    struct {
        const char *key; /* NULL for a place in a list */
        size_t index;
    } path[MAX_JSON_DEPTH];
    int depth;
} walk_t;

static const char *read_json(const walk_t *walk)
{
    lua_writer_t *writer = walk->offers->writer;
    GPtrArray *arguments = writer_list(writer);
    writer_push(arguments, walk->offers->source.reply);
    for (int i = 0; i < walk->depth; i++)
        writer_push(arguments, walk->path[i].key
                                   ? writer_string(writer, walk->path[i].key)
                                   : writer_number(writer, (double)walk->path[i].index + 1));
    return writer_format(writer, "from_json(u, %s)", writer_join(writer, arguments, ", "));
}

static void offer_scalar(const walk_t *walk, const char *value)
{
    const offers_t *self = walk->offers;
    offer_t offer = {.value = value, .owners[1] = self->owner};
    for (int i = walk->depth; i-- > 0;) {
        offer.is_one_of_many |= !walk->path[i].key;
        const char **name = !offer.name ? &offer.name : &offer.owners[0];
        *name = *name ? *name : walk->path[i].key;
    }
    offer.name = offer.name ? offer.name : "id";
    if (supplies_want(self->supplies, &offer))
        supplies_add(self->supplies, &offer, self->source, read_json(walk));
    if (!is_url(value))
        return;
    g_autoptr(GArray) parts = url_parts(value);
    for (guint i = 0; i < parts->len; i++) {
        offer_t part = offer_of_part(&g_array_index(parts, url_part_t, i));
        if (supplies_want(self->supplies, &part)) {
            offers_from_url(self, value, read_json(walk), offer.is_one_of_many);
            return;
        }
    }
}

/* What lies under a key that is itself generated has no path on another visit. */
static void walk_json(walk_t *walk, json_t *value)
{
    if (json_is_string(value)) {
        offer_scalar(walk, json_string_value(value));
    } else if (json_is_integer(value)) {
        char digits[24];
        g_snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        offer_scalar(walk, digits);
    } else if (walk->depth < MAX_JSON_DEPTH) {
        int depth = walk->depth++;
        walk->path[depth].key = NULL;
        for (size_t i = 0; i < json_array_size(value); i++) {
            walk->path[depth].index = i;
            walk_json(walk, json_array_get(value, i));
        }
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
            walk->path[depth].key = json_object_iter_key(at);
            if (!words_look_random(walk->path[depth].key))
                walk_json(walk, json_object_iter_value(at));
        }
        walk->depth--;
    }
}

void offers_from_json(const offers_t *self, json_t *document)
{
    walk_json(&(walk_t){.offers = self}, document);
}

/* The length of what lies between a name and its value, such as `": "`; 0 if it is anything else.
 */
static size_t separator_length(const char *text)
{
    size_t length = 0;
    for (size_t more = 1; more > 0 && length <= MAX_SEPARATOR; length += more)
        more = g_str_has_prefix(text + length, "&quot;")
                   ? strlen("&quot;")
                   : text[length] && strchr(" \t\"'\\:=>(,", text[length]);
    size_t plain = 0;
    while (plain < length && !strchr(":=>(,", text[plain]))
        plain++;
    return length <= MAX_SEPARATOR && plain < length ? length : 0;
}

static void offer_in_text(const offers_t *self, const offer_t *offer, const char *text,
                          view_t before, const char *subject)
{
    lua_writer_t *writer = self->writer;
    if (!supplies_want(self->supplies, offer) ||
        !supplies_spend(self->supplies, (size_t)(before.data - text)))
        return;
    g_autofree char *context = g_strndup(before.data, before.length);
    int number = 1;
    for (const char *at = text; at < before.data && (at = strstr(at, context)) && at < before.data;
         at += before.length)
        number += strspn(at + before.length, VALUE_CHARACTERS) > 0;
    supplies_add(self->supplies, offer, self->source,
                 writer_format(writer, "from_text(u, %s, %s%s)", subject,
                               writer_string(writer, context),
                               number > 1 ? writer_format(writer, ", %d", number) : ""));
}

static char *take_value(const char *at)
{
    size_t length = strspn(at, VALUE_CHARACTERS);
    return g_strndup(at, length > 0 ? length + strspn(at + length, "=") : 0);
}

void offers_from_text(const offers_t *self, const char *text, const char *subject, bool is_page)
{
    g_autofree char *whole = take_value(text);
    if (!text[strlen(whole) + strspn(text + strlen(whole), "\r\n")])
        offer_in_text(self, &(offer_t){"id", whole, .owners[0] = self->owner}, text,
                      (view_t){text, 0}, subject);
    for (const char *at = text; *at;) {
        size_t length = 0;
        while (g_ascii_isalnum(at[length]) || at[length] == '_' || at[length] == '-')
            length++;
        size_t gap = length > 0 ? separator_length(at + length) : 0;
        g_autofree char *name = gap ? g_strndup(at, length) : NULL;
        g_autofree char *value = gap ? take_value(at + length + gap) : NULL;
        offer_t offer = {name, value, .owners[0] = is_page ? NULL : self->owner,
                         .is_one_of_many = is_page};
        /* A page's own attributes and prose are full of what looks generated. */
        if (gap && supplies_want(self->supplies, &offer) && words_look_fixed(name) &&
            (!is_page || words_look_random(value) || words_are_credential(name, value) ||
             (words_name_an_id(name) && !g_str_equal(name, "id"))))
            offer_in_text(self, &offer, text, (view_t){at, length + gap}, subject);
        at += MAX(length, 1);
    }
}
