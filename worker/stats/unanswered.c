#include "worker/stats/unanswered.h"

#include "worker/stats/recorder_internal.h"

static void headcount_change(headcount_t *self, int change, usec_t now)
{
    self->time += self->count * (now - self->changed_at);
    self->count += change;
    self->changed_at = now;
}

/* A reply may arrive before one report and be read after it, which leaves time owing. */
static usec_t headcount_take_time(headcount_t *self, usec_t now)
{
    headcount_change(self, 0, now);
    usec_t time = MAX(self->time, 0);
    self->time -= time;
    return time;
}

void unanswered_begin(unanswered_t *self, recorder_row_t *row, uint32_t *of_user, usec_t sent_at,
                      usec_t now)
{
    const unanswered_t *oldest = TAILQ_FIRST(&row->unanswered);
    self->sent_at = sent_at;
    if (oldest && sent_at < oldest->sent_at)
        TAILQ_INSERT_HEAD(&row->unanswered, self, link);
    else
        TAILQ_INSERT_TAIL(&row->unanswered, self, link);
    row->unanswered_count++;
    if ((*of_user)++ == 0)
        headcount_change(&row->users->waiting, 1, now);
}

void unanswered_end(unanswered_t *self, recorder_row_t *row, uint32_t *of_user, usec_t now)
{
    TAILQ_REMOVE(&row->unanswered, self, link);
    row->unanswered_count--;
    if (--*of_user == 0)
        headcount_change(&row->users->waiting, -1, now);
}

void unanswered_count_user(recorder_t *self, uint32_t group, int change, usec_t now)
{
    headcount_change(&recorder_group_users(self, group)->running, change, now);
}

void unanswered_note_all(recorder_t *self, usec_t now)
{
    for (size_t i = 0; i < name_table_count(self->requests); i++) {
        const named_request_t *request = name_table_at(self->requests, i);
        for (recorder_row_t *row = request->rows; row; row = row->next)
            if (row->unanswered_count > 0)
                row->noted = (waiting_t){row->unanswered_count,
                                         now - TAILQ_FIRST(&row->unanswered)->sent_at};
    }
    for (size_t i = 0; i < name_table_count(self->users); i++) {
        group_users_t *users = name_table_at(self->users, i);
        users->noted = (delta_users_t){users->key.number, headcount_take_time(&users->running, now),
                                       headcount_take_time(&users->waiting, now)};
    }
}
