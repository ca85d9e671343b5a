#include "common/plan/filter.h"

#include "common/stats/label.h"
#include "common/stats/name_table.h"

const char *filter_scope_name(scope_t scope)
{
    static const char *const names[SCOPES] = {SCOPE_NAMES};
    return names[scope];
}

void filter_set(filter_t *self, scope_t scope, const char *name)
{
    /* Groups and steps go by the plan's names, and the rest by the labels that results have. */
    bool in_plan = scope == SCOPE_GROUP || scope == SCOPE_STEP;
    g_free(self->names[scope]);
    self->names[scope] = in_plan ? g_strdup(name) : label_new(view_of(name));
}

void filter_clear(filter_t *self)
{
    for (scope_t scope = 0; scope < SCOPES; scope++)
        g_clear_pointer(&self->names[scope], g_free);
}

unsigned filter_scopes(const filter_t *self)
{
    unsigned scopes = 0;
    for (scope_t scope = 0; scope < SCOPES; scope++)
        scopes |= self->names[scope] ? SCOPE_BIT(scope) : 0;
    return scopes;
}

bool filter_takes(const filter_t *self, scope_t scope, view_t name)
{
    return !self->names[scope] || view_equal(view_of(self->names[scope]), name);
}

/* GLib's patterns and fnmatch also give a meaning to ? and [, which paths are full of. */
static bool matches(view_t pattern, view_t text)
{
    size_t at = 0, after_star = 0, retry = 0;
    for (size_t read = 0; read < text.length;) {
        if (at < pattern.length && pattern.data[at] == '*') {
            after_star = ++at;
            retry = read;
        } else if (at < pattern.length && pattern.data[at] == text.data[read]) {
            at++;
            read++;
        } else if (after_star > 0) {
            at = after_star;
            read = ++retry;
        } else {
            return false;
        }
    }
    while (at < pattern.length && pattern.data[at] == '*')
        at++;
    return at == pattern.length;
}

static bool takes_named(const filter_t *self, scope_t scope, view_t method, view_t name)
{
    const char *wanted = self->names[scope];
    if (!wanted || view_equal(name, view_of(NAME_TABLE_OTHER)))
        return filter_takes(self, scope, name);
    const char *space = strchr(wanted, ' ');
    return matches(view_of(wanted), name) ||
           (space && matches((view_t){wanted, (size_t)(space - wanted)}, method) &&
            matches(view_of(space + 1), name));
}

bool filter_takes_request(const filter_t *self, view_t method, view_t name)
{
    return takes_named(self, SCOPE_REQUEST, method, name);
}

bool filter_takes_stream(const filter_t *self, view_t protocol, view_t name)
{
    return takes_named(self, SCOPE_STREAM, protocol, name);
}

filter_of_t filter_of(const filter_t *self)
{
    static const char *const names[] = {"first_message", "gap", "duration", "sent", "received"};
    filter_of_t of = 0;
    while (of < OF_NOTHING && g_strcmp0(self->names[SCOPE_OF], names[of]) != 0)
        of++;
    return of;
}
