#include "cli/lab/build.h"

#include <link.h>
#include <openssl/x509.h>
#include <sys/auxv.h>

typedef struct {
    build_t *build;
    GError **error;
} search_t;

static bool add_file(build_t *self, const char *name, const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return false;
    /* Elsewhere, another user of the host might change a file once it has been checked. */
    bool of_the_system = g_str_has_prefix(path, "/lib") || g_str_has_prefix(path, "/usr/");
    g_ptr_array_add(self->paths, g_strdup(of_the_system ? path : ""));
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    return bundle_add(self->files, name, content, error);
}

static int add_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    const search_t *search = context;
    /* The program itself and the kernel's vDSO have no path. */
    const char *slash = strrchr(library->dlpi_name, '/');
    if (!slash)
        return 0;
    const char *name = library->dlpi_addr == getauxval(AT_BASE) ? "loader" : slash + 1;
    return !add_file(search->build, name, library->dlpi_name, search->error);
}

/* A host may have no certificates, or keep them where this OpenSSL does not look. */
static bool add_certificates(build_t *self, GError **error)
{
    const char *path = g_getenv(X509_get_default_cert_file_env());
    path = path ? path : X509_get_default_cert_file();
    return !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
           add_file(self, "certificates.pem", path, error);
}

build_t *build_new(GError **error)
{
    build_t *self = g_new(build_t, 1);
    *self = (build_t){bundle_new(), g_ptr_array_new_with_free_func(g_free)};
    if (!add_file(self, "throng", "/proc/self/exe", error) ||
        dl_iterate_phdr(add_library, &(search_t){self, error}) != 0 ||
        !add_certificates(self, error))
        build_destroy(&self);
    return self;
}

void build_destroy(build_t **self)
{
    if (!*self)
        return;
    bundle_destroy(&(*self)->files);
    g_ptr_array_unref((*self)->paths);
    g_clear_pointer(self, g_free);
}
