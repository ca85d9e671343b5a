#include "master/run/source.h"

bool run_source_configure(run_source_t *self, const settings_t *defaults, char *const *arguments,
                          GError **error)
{
    settings_t *settings = self->settings = settings_new();
    g_auto(GStrv) own = settings_given(defaults);
    if (!settings_apply(settings, own, error) || !settings_apply(settings, arguments, error))
        return false;
    g_autofree char *seed = g_strdup_printf("%d", g_random_int_range(1, INT32_MAX));
    return settings->seed != SETTING_UNSET || settings_set(settings, "seed", seed, error);
}

bool run_source_load(run_source_t *self, const char *path, const outputs_t *outputs, GError **error)
{
    return (self->bundle || (self->bundle = bundle_open(path, error))) &&
           (self->scenario = scenario_load(self->bundle, self->settings, 0, error)) &&
           outputs_check_not_inputs(outputs, self->bundle, error) && outputs_check(outputs, error);
}

void run_source_clear(run_source_t *self)
{
    scenario_destroy(&self->scenario);
    settings_destroy(&self->settings);
    bundle_destroy(&self->bundle);
}
