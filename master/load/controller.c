#include "master/load/controller.h"

static bool ask_shape(void *scenario, const plan_group_t *group, usec_t group_start, usec_t at,
                      controller_order_t *order, GError **error)
{
    scenario_shape_t shape;
    if (!scenario_shape(scenario, group, at - group_start, &shape, error))
        return false;
    *order = (controller_order_t){.kind = shape.ended ? ORDER_END : ORDER_MOVE,
                                  .users = shape.users,
                                  .spawn_rate = shape.spawn_rate};
    return true;
}

controller_t controller_of_shapes(scenario_t *scenario)
{
    return (controller_t){ask_shape, scenario};
}
