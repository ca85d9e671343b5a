#include <stdio.h>

#include "cli/local/demo_shop.h"
#include "cli/local/local.h"
#include "cli/shared_options.h"
#include "common/base/embed.h"
#include "common/base/units.h"
#include "common/io/signals.h"

EMBED(shop_scenario, "examples/shop.lua");

enum { WORKERS = 2, DEFAULT_SHOP_PORT = 8080 };

typedef struct {
    char *serve;
    int64_t users;
    usec_t run_time, heartbeat_timeout;
    endpoint_options_t web;
} demo_options_t;

/* clang-format off */
static const option_t demo_options[] = {
    {.name = "serve", OPTION_AT(demo_options_t, serve, OPTION_TEXT, "HOST:PORT"),
     .help = "Run the shop alone until Ctrl-C, as a target for your own scenarios"},
    {.name = "users", .letter = 'u', OPTION_AT(demo_options_t, users, OPTION_INTEGER, "N"),
     .fallback = "100", .min = 1, .max = 10000, .help = "Users in the shop"},
    {.name = "run-time", .letter = 't', OPTION_AT(demo_options_t, run_time, OPTION_DURATION, "TIME"),
     .fallback = "10s", .min = 0.001, .help = "Stop after this long"},
    WEB_OPTIONS(demo_options_t, "off"),
    HEARTBEAT_OPTION(demo_options_t),
    {0},
};
/* clang-format on */

static int serve_alone(const char *where, GError **error)
{
    address_t address;
    if (!address_parse(&address, where, DEFAULT_SHOP_PORT, error)) {
        g_prefix_error(error, "--serve: ");
        return EXIT_USAGE;
    }
    sigset_t signals = signals_block();
    demo_shop_t *shop = demo_shop_new(&address, error);
    if (!shop)
        return EXIT_USAGE;
    printf("The demo shop is open at %s\n", demo_shop_url(shop));
    int received;
    sigwait(&signals, &received);
    printf("Requests served: %s\n", units_count(demo_shop_count(shop)).text);
    demo_shop_destroy(&shop);
    return EXIT_PASS;
}

static settings_t *demo_settings(const demo_options_t *options, const demo_shop_t *shop)
{
    g_autofree char *users = g_strdup_printf("%" G_GINT64_FORMAT, options->users);
    settings_t *settings = settings_new();
    settings_set(settings, "host", demo_shop_url(shop), NULL);
    settings_set(settings, "users", users, NULL);
    settings_set(settings, "run-time", units_duration(options->run_time).text, NULL);
    return settings;
}

static bundle_t *demo_bundle(void)
{
    g_autoptr(GBytes) content = g_bytes_new_static(shop_scenario, strlen(shop_scenario));
    bundle_t *bundle = bundle_new();
    bundle_add(bundle, "shop.lua", content, NULL);
    return bundle;
}

/* A request that was cut off may or may not have reached the shop. */
static bool counts_agree(const json_t *summary, int64_t served)
{
    const json_t *total = json_object_get(summary, "total");
    int64_t counted = json_integer_value(json_object_get(total, "count"));
    int64_t interrupted = json_integer_value(json_object_get(total, "interrupted"));
    bool agree = served >= counted && served <= counted + interrupted;
    printf("\nThrong counted %s requests, and the shop itself counted %s%s\n",
           units_count(counted).text, units_count(served).text,
           agree ? "." : ": they should be equal.");
    return agree;
}

static int load_shop(const demo_options_t *options, server_config_t config, const demo_shop_t *shop,
                     GError **error)
{
    printf("%s users on %d workers visit the demo shop at %s for %s.\n",
           units_count(options->users).text, WORKERS, demo_shop_url(shop),
           units_duration(options->run_time).text);
    settings_t *settings = demo_settings(options, shop);
    config.settings = settings;
    config.bundle = demo_bundle();
    G_GNUC_UNUSED g_auto(local_secrets_t) secrets = local_configure(&config, NULL);
    int status = local_run(config, error);
    settings_destroy(&settings);
    json_auto_t *summary = json_load_file(config.outputs->summary, 0, NULL);
    if (status != EXIT_USAGE && summary && !counts_agree(summary, demo_shop_count(shop)))
        status = MAX(status, EXIT_INVALID);
    if (status == EXIT_PASS)
        puts("Next: throng init writes a scenario of your own.");
    return status;
}

static int run_demo(const invocation_t *invocation, const outputs_t *outputs, GError **error)
{
    const demo_options_t *options = invocation->options;
    address_t web;
    if (!shared_web_address(invocation, &options->web, false, &web, error))
        return EXIT_USAGE;
    server_config_t config = {
        .web = *web.host ? &web : NULL,
        .heartbeat_timeout = options->heartbeat_timeout,
        .outputs = outputs,
        .expect_workers = WORKERS,
    };
    demo_shop_t *shop = demo_shop_new(&(address_t){.host = "127.0.0.1"}, error);
    int status = shop ? load_shop(options, config, shop, error) : EXIT_USAGE;
    demo_shop_destroy(&shop);
    return status;
}

static int run(const invocation_t *invocation, GError **error)
{
    const demo_options_t *options = invocation->options;
    if (options->serve)
        return serve_alone(options->serve, error);
    if (invocation->outputs->summary)
        return run_demo(invocation, invocation->outputs, error);

    /* Throng's count is read from the summary, so there must be one. */
    g_autofree char *directory = g_dir_make_tmp("throng-demo-XXXXXX", error);
    if (!directory)
        return EXIT_USAGE;
    g_autofree char *summary = g_build_filename(directory, "summary.json", NULL);
    outputs_t outputs = *invocation->outputs;
    outputs.summary = summary;
    int status = run_demo(invocation, &outputs, error);
    remove(summary);
    remove(directory);
    return status;
}

const command_t command_demo = {
    .name = "demo",
    .usage = "[OPTIONS]",
    .summary = "Load a small built-in shop for ten seconds",
    .description =
        "Starts a small shop on loopback, a master and two workers, runs the shop scenario, and "
        "compares Throng's count of requests with the shop's own.\n\n"
        "The shop answers GET /, /items and /items/N; POST /login, /carts, /carts/N/items, /pay "
        "and /logout; and DELETE /carts/N. POST /v1/chat/completions streams an OpenAI-style "
        "reply, and /echo is a WebSocket that returns each message.",
    .examples = "throng demo\n"
                "throng demo -t 5m --web 127.0.0.1:8089\n"
                "throng demo --serve 127.0.0.1:8080",
    .options = demo_options,
    .options_size = sizeof(demo_options_t),
    .takes_output_options = true,
    .run = run,
};
