// Asks libpfm4 for vendors' events.
#include "capture/vendor.h"

#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>

#include "base/dynlib.h"

#define PFM_FUNCTIONS(X)             \
	X(pfm_get_event_attr_info)   \
	X(pfm_get_event_info)        \
	X(pfm_get_event_next)        \
	X(pfm_get_os_event_encoding) \
	X(pfm_get_pmu_info)          \
	X(pfm_initialize)            \
	X(pfm_strerror)

// A newer libpfm4 than our headers knows more PMUs than PFM_PMU_MAX.
enum { MOST_PMUS = 4096 };

struct pfm {
	PFM_FUNCTIONS(IMPORTED)
};

#define PFM_IMPORT(function) IMPORT(struct pfm, function),

static struct psym_error *load(struct pfm *pfm)
{
	static const char *const names[] = { "libpfm.so.4", NULL };
	static const struct psym_import imports[] = { PFM_FUNCTIONS(PFM_IMPORT) };
	struct psym_error *err =
		psym_dynlib_load(names, "libpfm4", imports, ARRAY_SIZE(imports), pfm);
	if (!err && pfm->pfm_initialize() == PFM_ERR_NOMEM)
		return psym_out_of_memory();
	return err;
}

struct psym_error *psym_vendor_event_encode(const char *name, union psym_attr *attr)
{
	struct pfm pfm;
	struct psym_error *err = load(&pfm);
	if (err)
		return err;
	union psym_attr encoded = { 0 };
	pfm_perf_encode_arg_t argument = { .attr = &encoded.fields, .size = sizeof(argument) };
	int result = pfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						   &argument);
	if (result == PFM_ERR_NOMEM)
		return psym_out_of_memory();
	if (result != PFM_SUCCESS)
		return psym_errorf(PSYM_ERROR_USAGE, "%s", pfm.pfm_strerror(result));
	attr->fields.type = encoded.fields.type;
	attr->fields.config = encoded.fields.config;
	attr->fields.config1 = encoded.fields.config1;
	attr->fields.config2 = encoded.fields.config2;
	return NULL;
}

struct listing {
	struct pfm pfm;
	psym_vendor_visit *visit;
	void *context;
	int main_pmu; // the first that counts in the CPUs, or -1
};

// In perf's spelling. Only the events of the main PMU need no prefix.
static bool visit_name(const struct listing *listing, const pfm_pmu_info_t *pmu, const char *event,
		       const char *mask, const char *description)
{
	bool plain = (int)pmu->pmu == listing->main_pmu;
	AUTO_FREE char *name = psym_format("%s%s%s%s%s", plain ? "" : pmu->name,
					   plain ? "" : "::", event, mask ? "." : "",
					   mask ? mask : "");
	for (char *c = name; c && *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return name && listing->visit(listing->context, name, description);
}

static bool visit_event(const struct listing *listing, const pfm_pmu_info_t *pmu, int index)
{
	const struct pfm *pfm = &listing->pfm;
	pfm_event_info_t event = { .size = sizeof(event) };
	if (pfm->pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return true;
	bool has_masks = false;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		if (pfm->pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) !=
			    PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		if (!visit_name(listing, pmu, event.name, mask.name, mask.desc))
			return false;
	}
	return has_masks || visit_name(listing, pmu, event.name, NULL, event.desc);
}

struct psym_error *psym_vendor_events_each(psym_vendor_visit *visit, void *context)
{
	struct listing listing = { .visit = visit, .context = context, .main_pmu = -1 };
	struct psym_error *err = load(&listing.pfm);
	for (int id = 0; !err && id < MOST_PMUS; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		if (listing.pfm.pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS ||
		    !pmu.is_present || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;
		if (listing.main_pmu < 0 && pmu.type == PFM_PMU_TYPE_CORE)
			listing.main_pmu = id;
		for (int i = pmu.first_event; !err && i != -1;
		     i = listing.pfm.pfm_get_event_next(i))
			err = visit_event(&listing, &pmu, i) ? NULL : psym_out_of_memory();
	}
	return err;
}
