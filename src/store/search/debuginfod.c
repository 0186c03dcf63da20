// Asks libdebuginfod, which is loaded only if DEBUGINFOD_URLS is set.
#include "store/search/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dynlib.h"

// Once one of several servers has timed out, the others have this long to begin their answer.
enum { SHORT_WAIT_SECONDS = 2 };

struct psym_debuginfod_client {
	IMPORTED(debuginfod_begin)
	IMPORTED(debuginfod_end)
	IMPORTED(debuginfod_find_debuginfo)
	IMPORTED(debuginfod_find_executable)
	IMPORTED(debuginfod_find_source)
	IMPORTED(debuginfod_set_progressfn)

	pthread_mutex_t lock; // a handle serves one thread at a time
	debuginfod_client *handle;
	psym_download_progress *progress;
	bool has_several_servers, warned, timed_out;

	// Of the query at hand.
	const char *name;
	int64_t start_ns;
	bool given_up;
};

// The library's callback is passed only the handle, and its functions are not linked in, so the
// callback cannot ask the handle for user data.
static _Thread_local struct psym_debuginfod_client *querying;

static int64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_ns(now);
}

// Until a server has told the size, `total` is not positive and `done` may count anything.
// A result other than 0 ends the query.
static int report_progress(debuginfod_client *handle, long done, long total)
{
	(void)handle;
	struct psym_debuginfod_client *client = querying;
	if (client->progress)
		client->progress(client->name, total > 0 ? (uint64_t)done : 0,
				 total > 0 ? (uint64_t)total : 0, false);
	client->given_up = client->timed_out && total <= 0 &&
			   now_ns() - client->start_ns > SHORT_WAIT_SECONDS * NS_PER_SECOND;
	return client->given_up;
}

static struct psym_error *start_client(struct psym_debuginfod *debuginfod, const char *urls)
{
	static const char *const names[] = { DEBUGINFOD_SONAME, NULL };
	static const struct psym_import imports[] = {
		IMPORT(struct psym_debuginfod_client, debuginfod_begin),
		IMPORT(struct psym_debuginfod_client, debuginfod_end),
		IMPORT(struct psym_debuginfod_client, debuginfod_find_debuginfo),
		IMPORT(struct psym_debuginfod_client, debuginfod_find_executable),
		IMPORT(struct psym_debuginfod_client, debuginfod_find_source),
		IMPORT(struct psym_debuginfod_client, debuginfod_set_progressfn),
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
	client->debuginfod_set_progressfn(client->handle, report_progress);
	client->progress = debuginfod->progress;
	const char *rest = urls + strcspn(urls, " ");
	client->has_several_servers = rest[strspn(rest, " ")];
	debuginfod->client = take_ptr(client);
	return NULL;
}

static struct psym_debuginfod_client *client_of(struct psym_debuginfod *debuginfod,
						const struct psym_diag *diag)
{
	if (once_begin(&debuginfod->once)) {
		const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
		if (urls && urls[strspn(urls, " ")])
			psym_warn_error(diag, start_client(debuginfod, urls + strspn(urls, " ")));
		once_end(&debuginfod->once);
	}
	return debuginfod->client;
}

// Returns a descriptor, or a negative errno.
static int call_library(struct psym_debuginfod_client *client,
			const struct psym_download_request *request, char **ret_path)
{
	const uint8_t *id = request->id.data;
	int size = (int)request->id.size;
	if (request->what == PSYM_DOWNLOAD_SOURCE)
		return client->debuginfod_find_source(client->handle, id, size, request->name,
						      ret_path);
	if (request->what == PSYM_DOWNLOAD_BINARY)
		return client->debuginfod_find_executable(client->handle, id, size, ret_path);
	return client->debuginfod_find_debuginfo(client->handle, id, size, ret_path);
}

static void warn_of_failure(struct psym_debuginfod_client *client, const struct psym_diag *diag,
			    int errnum)
{
	if (errnum == ETIME || errnum == ETIMEDOUT) {
		client->timed_out = true;
		psym_warn(diag,
			  "a server in DEBUGINFOD_URLS timed out, and is not waited for again");
	} else if (!client->warned) {
		psym_warn_error(diag, psym_error_system(errnum, "the servers in DEBUGINFOD_URLS"));
	}
	client->warned = true;
}

static struct psym_error *ask_servers(struct psym_debuginfod_client *client,
				      const struct psym_diag *diag,
				      const struct psym_download_request *request, char **ret_path)
{
	client->name = request->name;
	client->start_ns = now_ns();
	client->given_up = false;
	querying = client;
	int result = call_library(client, request, ret_path);
	querying = NULL;
	if (client->progress)
		client->progress(request->name, 0, 0, true);
	if (result >= 0) {
		close(result);
		return NULL;
	}
	if (result != -ENOENT && !client->given_up)
		warn_of_failure(client, diag, -result);
	return psym_error_system(client->given_up ? ETIME : -result, "debuginfod");
}

// The library's rule, as in debuginfod-client-config(7). NULL without memory.
static char *cache_folder(void)
{
	const char *named = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR), *xdg = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	if (named)
		return strdup(named);
	AUTO_FREE char *old = psym_format("%s/.debuginfod_client_cache", home ? home : "");
	if (!old || access(old, F_OK) == 0)
		return take_ptr(old);
	return xdg && *xdg ? psym_format("%s/debuginfod_client", xdg) :
			     psym_format("%s/.cache/debuginfod_client", home ? home : "");
}

// The library has no call that looks in its cache and asks no server. It escapes the names of
// source files in ways that differ by release, so those are not sought.
static struct psym_error *look_in_cache(const struct psym_download_request *request,
					char **ret_path)
{
	AUTO_FREE char *folder = cache_folder(), *id = psym_hex_string(request->id);
	AUTO_FREE char *path = folder && id ? psym_format("%s/%s/%s", folder, id,
							  request->what == PSYM_DOWNLOAD_BINARY ?
								  "executable" :
								  "debuginfo") :
					      NULL;
	if (!path)
		return psym_out_of_memory();
	// An empty file stands for one that the servers lacked.
	struct stat status;
	if (request->what == PSYM_DOWNLOAD_SOURCE || stat(path, &status) || !status.st_size)
		return psym_error_system(ETIME, "debuginfod");
	*ret_path = take_ptr(path);
	return NULL;
}

struct psym_error *psym_debuginfod_find(struct psym_debuginfod *debuginfod,
					const struct psym_diag *diag,
					const struct psym_download_request *request,
					char **ret_path)
{
	*ret_path = NULL;
	struct psym_debuginfod_client *client = request->id.size ? client_of(debuginfod, diag) :
								   NULL;
	if (!client)
		return NULL;
	pthread_mutex_lock(&client->lock);
	struct psym_error *err = client->timed_out && !client->has_several_servers ?
					 look_in_cache(request, ret_path) :
					 ask_servers(client, diag, request, ret_path);
	pthread_mutex_unlock(&client->lock);
	return err;
}

void psym_debuginfod_free(struct psym_debuginfod *debuginfod)
{
	if (debuginfod->client)
		debuginfod->client->debuginfod_end(debuginfod->client->handle);
	free(debuginfod->client);
}
