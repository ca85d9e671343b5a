#include "cli/shared_options.h"

#define DEFAULT_WEB_PORT 8089

/* A half from the environment gives way to a whole address on the command line. */
static bool half_applies(const invocation_t *invocation, const char *name, const char *prefix,
                         const char *half)
{
    g_autofree char *option = g_strconcat(prefix, "-", half, NULL);
    return !invocation_typed(invocation, name) || invocation_typed(invocation, option);
}

static bool read_address(const invocation_t *invocation, const char *name, const char *prefix,
                         const endpoint_options_t *options, int default_port, address_t *address,
                         GError **error)
{
    if (!address_parse(address, options->address, default_port, error)) {
        g_prefix_error(error, "--%s: ", name);
        return false;
    }
    if (options->host && half_applies(invocation, name, prefix, "host")) {
        bool bare_ipv6 = strchr(options->host, ':') && g_hostname_is_ip_address(options->host);
        g_autofree char *host = g_strdup_printf(bare_ipv6 ? "[%s]" : "%s", options->host);
        if (!address_parse(address, host, address->port, error)) {
            g_prefix_error(error, "--%s-host: ", prefix);
            return false;
        }
    }
    if (options->port && half_applies(invocation, name, prefix, "port"))
        address->port = (int)options->port;
    return true;
}

bool shared_address(const invocation_t *invocation, const char *name, const char *prefix,
                    const endpoint_options_t *options, address_t *address, GError **error)
{
    return read_address(invocation, name, prefix, options, ADDRESS_DEFAULT_PORT, address, error);
}

bool shared_web_address(const invocation_t *invocation, const endpoint_options_t *options,
                        bool on_by_default, address_t *address, GError **error)
{
    *address = (address_t){0};
    bool wanted = options->address ? g_ascii_strcasecmp(options->address, "off") != 0
                                   : on_by_default || options->host || options->port;
    endpoint_options_t web = *options;
    web.address = web.address ? web.address : "127.0.0.1";
    return !wanted ||
           read_address(invocation, "web", "web", &web, DEFAULT_WEB_PORT, address, error);
}

bool shared_scenario(const invocation_t *invocation, const char *option, const char **scenario,
                     GError **error)
{
    const char *argument = invocation->arguments[0];
    if (argument && invocation_typed(invocation, "scenario"))
        return error_set(error, "two scenarios were given: \"%s\" and \"%s\"", option, argument);
    *scenario = argument ? argument : option;
    return true;
}

bool shared_check_ssh(const invocation_t *invocation, const lab_options_t *lab, GError **error)
{
    return lab->hosts->len > 0 || !invocation_typed(invocation, "ssh-command") ||
           error_set(error, "--ssh-command goes with --ssh, which names the hosts");
}

int shared_exit_status(int status, int64_t exit_code_on_error)
{
    return status == EXIT_FAIL ? (int)exit_code_on_error : status;
}
