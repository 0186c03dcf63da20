#include "store/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/dynlib.h"

struct psym_debuginfod_client {
	IMPORTED(debuginfod_begin)
	IMPORTED(debuginfod_end)
	IMPORTED(debuginfod_find_debuginfo)
	IMPORTED(debuginfod_find_executable)
	IMPORTED(debuginfod_find_source)

	pthread_mutex_t lock; // a handle serves one thread at a time
	debuginfod_client *handle;
	bool warned;
};

static struct psym_error *start_client(struct psym_debuginfod_client **ret)
{
	static const char *const names[] = { DEBUGINFOD_SONAME, NULL };
	static const struct psym_import imports[] = {
		IMPORT(struct psym_debuginfod_client, debuginfod_begin),
		IMPORT(struct psym_debuginfod_client, debuginfod_end),
		IMPORT(struct psym_debuginfod_client, debuginfod_find_debuginfo),
		IMPORT(struct psym_debuginfod_client, debuginfod_find_executable),
		IMPORT(struct psym_debuginfod_client, debuginfod_find_source),
	};
	AUTO_FREE struct psym_debuginfod_client *client = calloc(1, sizeof(*client));
	if (!client)
		return psym_out_of_memory();
	struct psym_error *err =
		psym_dynlib_load(names, "libdebuginfod1", imports, ARRAY_SIZE(imports), client);
	if (err)
		return err;
	client->handle = client->debuginfod_begin();
	if (!client->handle)
		return psym_out_of_memory();
	*ret = take_ptr(client);
	return NULL;
}

static struct psym_debuginfod_client *client_of(struct psym_debuginfod *debuginfod,
						const struct psym_diag *diag)
{
	if (once_begin(&debuginfod->once)) {
		const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
		if (urls && urls[strspn(urls, " ")])
			psym_warn_error(diag, start_client(&debuginfod->client));
		once_end(&debuginfod->once);
	}
	return debuginfod->client;
}

// Returns a descriptor, or a negative errno.
static int query(struct psym_debuginfod_client *client, enum psym_download what,
		 const struct psym_build_id *id, const char *source, char **ret_path)
{
	if (what == PSYM_DOWNLOAD_SOURCE)
		return client->debuginfod_find_source(client->handle, id->bytes, id->size, source,
						      ret_path);
	return (what == PSYM_DOWNLOAD_BINARY ? client->debuginfod_find_executable :
					       client->debuginfod_find_debuginfo)(
		client->handle, id->bytes, id->size, ret_path);
}

static struct psym_error *finish_query(struct psym_debuginfod_client *client,
				       const struct psym_diag *diag, int result)
{
	if (result >= 0) {
		close(result);
		return NULL;
	}
	if (result != -ENOENT && !client->warned) {
		client->warned = true;
		psym_warn_error(diag, psym_error_system(-result, "the servers in DEBUGINFOD_URLS"));
	}
	return psym_error_system(-result, "debuginfod");
}

struct psym_error *psym_debuginfod_find(struct psym_debuginfod *debuginfod,
					const struct psym_diag *diag, enum psym_download what,
					const struct psym_build_id *id, const char *source,
					char **ret_path)
{
	*ret_path = NULL;
	struct psym_debuginfod_client *client = id->size ? client_of(debuginfod, diag) : NULL;
	if (!client)
		return NULL;
	pthread_mutex_lock(&client->lock);
	int result = query(client, what, id, source, ret_path);
	struct psym_error *err = finish_query(client, diag, result);
	pthread_mutex_unlock(&client->lock);
	return err;
}

void psym_debuginfod_free(struct psym_debuginfod *debuginfod)
{
	if (debuginfod->client)
		debuginfod->client->debuginfod_end(debuginfod->client->handle);
	free(debuginfod->client);
}
