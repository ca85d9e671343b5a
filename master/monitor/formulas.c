#include "master/monitor/formulas.h"

/* Beyond this a value is nonsense, and sums of them might not be finite. */
#define MAX_VALUE 1e100

typedef enum { SUM, HIGHEST, SHARE_OF_OTHER, OTHER_LESS, OTHER_LESS_AS_SHARE, CPU_TIME } method_t;

typedef struct {
    const char *metric;
    method_t method;
    const char *other;                  /* a second metric */
    const char *const *skipped_devices; /* how their names begin */
} formula_t;

/* What passes through these is not on a real device, or is counted there as well. */
static const char *const virtual_disks[] = {"loop", "ram", "zram", "dm-", "md", NULL};
static const char *const virtual_links[] = {
    "lo",     "veth", "br",   "docker", "virbr", "vmbr", "cni",   "cali", "lxc", "flannel", "vnet",
    "podman", "bond", "team", "tun",    "tap",   "wg",   "vxlan", "vlan", "ifb", NULL};

#define CPU "node_cpu_seconds_total", CPU_TIME
#define FREE_MEMORY "node_memory_MemAvailable_bytes"
#define ALL_MEMORY "node_memory_MemTotal_bytes"

static const formula_t of_machine[MONITOR_NAMED] = {
    [MONITOR_CPU] = {CPU, NULL, NULL},
    [MONITOR_CPU_CORE] = {CPU, NULL, NULL},
    [MONITOR_CPU_STEAL] = {CPU, NULL, NULL},
    [MONITOR_MEMORY] = {FREE_MEMORY, OTHER_LESS, ALL_MEMORY, NULL},
    [MONITOR_MEMORY_SHARE] = {FREE_MEMORY, OTHER_LESS_AS_SHARE, ALL_MEMORY, NULL},
    [MONITOR_DISK] = {"node_disk_io_time_seconds_total", HIGHEST, NULL, virtual_disks},
    [MONITOR_DISK_READ] = {"node_disk_read_bytes_total", SUM, NULL, virtual_disks},
    [MONITOR_DISK_WRITE] = {"node_disk_written_bytes_total", SUM, NULL, virtual_disks},
    [MONITOR_NETWORK_IN] = {"node_network_receive_bytes_total", SUM, NULL, virtual_links},
    [MONITOR_NETWORK_OUT] = {"node_network_transmit_bytes_total", SUM, NULL, virtual_links},
    [MONITOR_LISTEN_OVERFLOWS] = {"node_netstat_TcpExt_ListenOverflows", SUM, NULL, NULL},
    [MONITOR_RETRANSMITS] = {"node_netstat_Tcp_RetransSegs", SUM, NULL, NULL},
    [MONITOR_CONNTRACK] = {"node_nf_conntrack_entries", SHARE_OF_OTHER,
                           "node_nf_conntrack_entries_limit", NULL},
};

static const formula_t of_process[MONITOR_NAMED] = {
    [MONITOR_CPU] = {"process_cpu_seconds_total", SUM, NULL, NULL},
    [MONITOR_MEMORY] = {"process_resident_memory_bytes", SUM, NULL, NULL},
    [MONITOR_NETWORK_IN] = {"process_network_receive_bytes_total", SUM, NULL, NULL},
    [MONITOR_NETWORK_OUT] = {"process_network_transmit_bytes_total", SUM, NULL, NULL},
    [MONITOR_DESCRIPTORS] = {"process_open_fds", SHARE_OF_OTHER, "process_max_fds", NULL},
};

void formula_list_metrics(const monitor_t *monitor, GHashTable *names)
{
    if (monitor->kind == MONITOR_NAMED) {
        g_hash_table_add(names, monitor->metric);
        return;
    }
    const formula_t *machine = &of_machine[monitor->kind], *process = &of_process[monitor->kind];
    const char *used[] = {machine->metric, machine->other, process->metric, process->other};
    for (size_t i = 0; i < G_N_ELEMENTS(used); i++)
        if (used[i])
            g_hash_table_add(names, (char *)used[i]);
}

static bool has_labels(const char *labels, char *const *wanted)
{
    for (; wanted && *wanted; wanted += 2) {
        g_autofree char *value = exposition_label(labels, wanted[0]);
        if (!g_str_equal(value, wanted[1]))
            return false;
    }
    return true;
}

bool formula_takes(const monitor_t *monitor, const exposition_sample_t *sample)
{
    if (monitor->kind == MONITOR_NAMED)
        return g_str_equal(monitor->metric, sample->name) &&
               has_labels(sample->labels, monitor->labels);
    const formula_t *machine = &of_machine[monitor->kind], *process = &of_process[monitor->kind];
    return !g_strcmp0(machine->metric, sample->name) || !g_strcmp0(machine->other, sample->name) ||
           !g_strcmp0(process->metric, sample->name) || !g_strcmp0(process->other, sample->name);
}

bool formula_is_of_process(const snapshot_t *snapshot)
{
    for (const formula_t *formula = of_machine; formula < of_machine + MONITOR_NAMED; formula++)
        if (formula->metric && snapshot_series(snapshot, formula->metric))
            return false;
    return true;
}

static bool is_skipped(const formula_t *formula, const char *labels)
{
    if (!formula->skipped_devices)
        return false;
    g_autofree char *device = exposition_label(labels, "device");
    for (const char *const *start = formula->skipped_devices; *start; start++)
        if (g_str_has_prefix(device, *start))
            return true;
    return strchr(device, '.'); /* a VLAN */
}

/* A series counts towards a rate from its second scrape on. */
static scrape_reading_t combine(const monitor_t *monitor, const formula_t *formula,
                                const GPtrArray *all)
{
    scrape_reading_t reading = {0};
    size_t known = 0;
    bool is_number = true;
    for (guint i = 0; all && i < all->len; i++) {
        const snapshot_series_t *series = all->pdata[i];
        if (!has_labels(series->labels, monitor->labels) || is_skipped(formula, series->labels))
            continue;
        reading.offered = true;
        is_number &= fabs(series->value) <= MAX_VALUE;
        if (monitor->rate && !series->has_rate)
            continue;
        double value = monitor->rate ? series->rate : series->value;
        if (formula->method != HIGHEST || isnan(value))
            reading.value += value;
        else if (value > reading.value)
            reading.value = MIN(value, 1);
        known++;
    }
    reading.value = known > 0 && is_number ? reading.value : NAN;
    if (!reading.offered)
        reading.problem = monitor->labels && monitor->labels[0]
                              ? "has no series with the given labels"
                              : "is not among the endpoint's metrics";
    else if (!is_number)
        reading.problem = "is NaN or infinite";
    return reading;
}

typedef struct {
    double all, busy, stolen;
} cpu_time_t;

static void add_cpu_time(cpu_time_t *self, const char *mode, double rate)
{
    self->all += rate;
    self->busy += g_str_equal(mode, "idle") || g_str_equal(mode, "iowait") ? 0 : rate;
    self->stolen += g_str_equal(mode, "steal") ? rate : 0;
}

static gboolean keep_busiest(void *name G_GNUC_UNUSED, void *core, void *busiest)
{
    const cpu_time_t *time = core;
    *(double *)busiest = fmax(*(double *)busiest, time->busy / time->all);
    return FALSE;
}

static int compare_names(const void *first, const void *second, void *context G_GNUC_UNUSED)
{
    return strcmp(first, second);
}

static double read_cpu(monitor_kind_t kind, const GPtrArray *all)
{
    g_autoptr(GTree) cores = g_tree_new_full(compare_names, NULL, g_free, g_free);
    cpu_time_t total = {0};
    for (guint i = 0; i < all->len; i++) {
        const snapshot_series_t *series = all->pdata[i];
        if (!series->has_rate)
            continue;
        g_autofree char *mode = exposition_label(series->labels, "mode");
        g_autofree char *name = exposition_label(series->labels, "cpu");
        cpu_time_t *core = g_tree_lookup(cores, name);
        if (!core)
            g_tree_insert(cores, g_steal_pointer(&name), core = g_new0(cpu_time_t, 1));
        add_cpu_time(core, mode, series->rate);
        add_cpu_time(&total, mode, series->rate);
    }
    double share = (kind == MONITOR_CPU_STEAL ? total.stolen : total.busy) / total.all;
    if (kind == MONITOR_CPU_CORE && !isnan(share))
        g_tree_foreach(cores, keep_busiest, &share);
    return share;
}

static scrape_reading_t read_recognised(const monitor_t *monitor, const snapshot_t *snapshot)
{
    const formula_t *formula =
        &(formula_is_of_process(snapshot) ? of_process : of_machine)[monitor->kind];
    const GPtrArray *series = formula->metric ? snapshot_series(snapshot, formula->metric) : NULL;
    if (series && formula->method == CPU_TIME)
        return (scrape_reading_t){.value = read_cpu(monitor->kind, series), .offered = true};
    scrape_reading_t reading = combine(monitor, formula, series);
    if (!formula->other)
        return reading;
    scrape_reading_t other = combine(monitor, formula, snapshot_series(snapshot, formula->other));
    reading.offered &= other.offered;
    if (formula->method != SHARE_OF_OTHER)
        reading.value = other.value - reading.value;
    if (formula->method != OTHER_LESS)
        reading.value = other.value > 0 ? reading.value / other.value : NAN;
    return reading;
}

scrape_reading_t formula_read(const monitor_t *monitor, const snapshot_t *snapshot)
{
    scrape_reading_t reading =
        monitor->kind == MONITOR_NAMED
            ? combine(monitor, &(formula_t){0}, snapshot_series(snapshot, monitor->metric))
            : read_recognised(monitor, snapshot);
    if (!(fabs(reading.value) <= MAX_VALUE))
        reading.value = NAN;
    return reading;
}
